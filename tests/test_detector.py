"""Training, saving and the three commands, on an encoder small enough to train in a second."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from toys import WORDS, make_encoder, make_posts

from symptomlab.cli import main
from symptomlab.datasets.posts import load_posts
from symptomlab.errors import InputError
from symptomlab.posts import shelf
from symptomlab.posts.concepts import SYMPTOMS
from symptomlab.posts.detector import Detector
from symptomlab.posts.methods import TRAINED, is_copy, training_posts
from symptomlab.posts.recipe import Recipe
from symptomlab.posts.scoring import f1_by_symptom, predict
from symptomlab.posts.training import fine_tune

STORED = Path(__file__).parent / "fixtures" / "detector-format-1"
COLUMNS = [f"p_{name}" for name in SYMPTOMS]


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def stored():
    return Detector.load(STORED)


@pytest.mark.parametrize("objective", ["symptoms", "multitask", "fusion"])
def test_each_objective_learns_and_survives_saving(objective, recipe, tmp_path):
    posts = make_posts()
    detector = fine_tune(posts, objective, recipe)
    chances = detector.predict_proba(posts["text"])
    assert (
        chances.idxmax(axis=1) == posts[list(SYMPTOMS)].idxmax(axis=1)
    ).mean() > 0.6  # chance: 1 in 8
    assert len(detector.network.heads) == (1 if objective == "symptoms" else 5)
    detector.save(tmp_path / "saved")
    assert {file.suffix for file in (tmp_path / "saved").iterdir()} == {".json", ".safetensors"}
    assert Detector.load(tmp_path / "saved").predict_proba(posts["text"]).equals(chances)


def test_fusion_trains_every_adapter_and_leaves_the_encoder_alone(recipe):
    network = fine_tune(
        make_posts(), "fusion", Recipe(recipe.encoder, epochs=1, batch_size=8)
    ).network
    original = transformers.AutoModel.from_pretrained(recipe.encoder).state_dict()
    assert all(
        torch.equal(original[name], weight) for name, weight in network.encoder.state_dict().items()
    )
    (layer,) = network.adapted
    assert all(adapter[-1].weight.any() for adapter in layer.adapters.values())
    assert not torch.equal(layer.fusion.value.weight, torch.eye(32))


def test_a_seed_and_a_weight_decide_the_result(recipe):
    def chances(**settings):
        return fine_tune(
            make_posts(), "multitask", Recipe(recipe.encoder, 1, 8, 1e-2, **settings)
        ).predict_proba(["a cold"])

    assert chances().equals(chances())
    assert not chances().equals(chances(seed=1))
    assert not chances().equals(chances(auxiliary_weight=5))


def test_format_1_still_opens(stored):
    posts = make_posts()
    assert f1_by_symptom(posts, predict(stored, posts["text"])).min() == 1


def test_a_symptom_at_the_end_of_a_long_post_is_read(stored):
    filler = "today " * 300
    with_cough, without = stored.predict_proba([filler + "cough " * 40, filler])["cough"]
    assert with_cough > 0.5 > without


def test_a_chapter_reuses_a_detector_until_the_posts_change(recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("SYMPTOMLAB_CACHE", str(tmp_path))
    trained = []
    monkeypatch.setattr(
        shelf, "fine_tune", lambda *given, finish: trained.append(finish(Detector.load(STORED)))
    )
    posts = make_posts()
    for table in (posts, posts.copy(), posts.assign(cold=1)):
        shelf.train_once(table, "symptoms", recipe)
    assert len(trained) == 2


@pytest.mark.parametrize("method", TRAINED)
def test_no_method_trains_on_a_held_out_post_or_its_paraphrase(method):
    train, test = load_posts("practice")
    shouting = test.assign(text=test["text"].str.replace(" ", "  ") + "!")[:5]
    posts = training_posts(method, pd.concat([train, shouting]), test)
    assert not is_copy(posts, test).any()
    assert not posts.filter(["id", "base_id"]).isin(list(test["id"])).any(axis=None)
    assert len(posts) >= len(train)


def test_train_then_audit(recipe, tmp_path, capsys):
    out = str(tmp_path / "detector")
    assert (
        main(
            [
                "train",
                "--dataset",
                "practice",
                "--encoder",
                recipe.encoder,
                "--epochs",
                "1",
                "--out",
                out,
            ]
        )
        == 0
    )
    assert Detector.load(out).training["method"] == "calf"
    assert main(["audit", "--model", out]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("indirect evidence", "runnynose", "Flip accuracy: 0."))


def test_train_on_labels_and_a_concept_of_ones_own(recipe, tmp_path, capsys):
    rows = "".join(f"i have a {word},{int(word == 'cough')},{word[0]}\n" for word in WORDS)
    (tmp_path / "own.csv").write_text("text,Sore throat,type\n" + rows)
    command = ["train", "--data", str(tmp_path / "own.csv"), "--encoder", recipe.encoder]
    command += ["--out", str(tmp_path / "own")]
    assert main([*command, "--concepts", "type"]) == 0
    detector = Detector.load(tmp_path / "own")
    assert list(detector.predict_proba(["a cough"])) == ["Sore throat"]
    assert list(detector.network.heads) == ["symptoms", "concept_type"]
    for method, cause in (("multitask", "--concepts"), ("mcouda", "not labelled for Sore throat")):
        assert main([*command, "--method", method]) == 1
        assert cause in capsys.readouterr().err


def test_saving_never_destroys_other_files(stored, tmp_path):
    stored.save(tmp_path / "model")
    stored.save(tmp_path / "model")
    (tmp_path / "model/notes.txt").write_text("mine")
    for folder in (tmp_path, tmp_path / "model", tmp_path / "model/notes.txt"):
        with pytest.raises(InputError):
            stored.save(folder)
    assert (tmp_path / "model/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("damage", "cause"), [("newer", "newer"), ("cut", "damaged"), ("lost", "missing")]
)
def test_a_detector_that_cannot_be_opened_says_why(tmp_path, damage, cause):
    folder = shutil.copytree(STORED, tmp_path / "copy")
    card = json.loads((folder / "detector.json").read_text())
    if damage == "newer":
        (folder / "detector.json").write_text(json.dumps(card | {"format": 99}))
    elif damage == "cut":
        (folder / "model.safetensors").write_bytes(b"cut")
    else:
        (folder / "tokenizer.json").unlink()
    with pytest.raises(InputError, match=cause):
        Detector.load(folder)


def detect(tmp_path, text):
    (tmp_path / "in.csv").write_text(text, encoding="utf-8")
    return main(
        [
            "detect",
            str(tmp_path / "in.csv"),
            "--model",
            str(STORED),
            "--out",
            str(tmp_path / "out.csv"),
        ]
    )


def test_detect_keeps_every_row_and_column(tmp_path):
    assert (
        detect(
            tmp_path, 'Posts\nID;Text\n007;i have a cough today\nNA;\n3;=1+1\n4;"a fever\ntoday"\n'
        )
        == 0
    )
    out = pd.read_csv(tmp_path / "out.csv", dtype={"ID": str}, keep_default_na=False)
    assert list(out) == ["ID", "Text", *COLUMNS]
    assert out["ID"].tolist() == ["007", "NA", "3", "4"]
    assert out["Text"].tolist() == ["i have a cough today", "", "'=1+1", "a fever\ntoday"]
    assert (out.loc[[0, 3], COLUMNS].idxmax(axis=1) == ["p_cough", "p_fever"]).all()
    assert np.all(out.loc[1, COLUMNS] == 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,words\n1,hi\n", "no column 'text'"),
        ("text,p_cold\nhi,1\n", "p_cold"),
        ("text\nhi\n" + "a " * 50_001, "line 3"),
    ],
    ids=["no text", "taken", "too long"],
)
def test_detect_refuses_bad_input_and_keeps_the_old_output(tmp_path, capsys, text, cause):
    (tmp_path / "out.csv").write_text("earlier")
    assert detect(tmp_path, text) == 1
    assert cause in capsys.readouterr().err
    assert (tmp_path / "out.csv").read_text() == "earlier"
