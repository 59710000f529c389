"""The best preset: its posts, pooling by label, the 8-bit copy, and the wider checklist."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import make_encoder, make_posts

from symptomlab.cli import main
from symptomlab.datasets.posts import load_corpus, load_posts
from symptomlab.errors import InputError
from symptomlab.posts import checkpoints, detector, training
from symptomlab.posts.best import BEST_MIXTURE, Mixture
from symptomlab.posts.checklist import read_checklist, score_pairs, steadiness
from symptomlab.posts.concepts import SYMPTOMS
from symptomlab.posts.detector import Detector
from symptomlab.posts.int8 import Int8Detector, open_detector
from symptomlab.posts.methods import is_copy
from symptomlab.posts.roughen import roughen
from symptomlab.posts.scoring import f1_by_symptom, predict
from symptomlab.posts.training import fine_tune

STORED = Path(__file__).parent / "fixtures" / "detector-format-2"
TEXTS = [*make_posts()["text"], "", "[SEP] a cough", "today " * 300 + "a fever " * 30]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMPTOMLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return replace(make_encoder(tmp_path_factory.mktemp("encoder"), 64), pool_by_label=True)


@pytest.mark.parametrize("int8", [True, False])
def test_format_2_still_opens(int8):
    posts = make_posts()
    assert f1_by_symptom(posts, predict(open_detector(STORED, int8), posts["text"])).min() == 1


@pytest.mark.parametrize("objective", ["multitask", "fusion"])
def test_the_8_bit_copy_is_rounded_and_close(objective, recipe, tmp_path):
    whole = fine_tune(make_posts(), objective, replace(recipe, epochs=10))
    assert whole.network.attention.weight.any()
    whole.save(tmp_path / "saved", int8_examples=TEXTS[:32])
    assert b"MatMulIntegerToFloat" in (tmp_path / "saved/int8.onnx").read_bytes()
    rounded = Int8Detector(tmp_path / "saved", whole.labels).predict_proba(TEXTS)
    np.testing.assert_allclose(rounded, whole.predict_proba(TEXTS), atol=0.03)


def test_a_score_does_not_depend_on_the_other_posts():
    rounded = Int8Detector(STORED, list(SYMPTOMS))
    alone = pd.concat([rounded.predict_proba([text]) for text in TEXTS])
    np.testing.assert_allclose(alone, rounded.predict_proba(TEXTS), atol=1e-5)


def test_a_copy_that_disagrees_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(detector, "_TOLERANCE", 0)
    Detector.load(STORED).save(tmp_path / "saved", int8_examples=TEXTS[:32])
    assert isinstance(open_detector(tmp_path / "saved"), Detector)


def test_a_damaged_copy_says_so(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "copy")
    (folder / "int8.onnx").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        Int8Detector(folder, list(SYMPTOMS))


@pytest.mark.skipif(shutil.which("nvidia-smi"), reason="a GPU runs the whole detector")
def test_detect_starts_without_pytorch(tmp_path):
    (tmp_path / "in.csv").write_text("text\na cough today\n")
    code = (
        "import sys; from symptomlab.posts.detect import detect_file; detect_file(*sys.argv[1:]);"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code, "in.csv", STORED, "out.csv"], cwd=tmp_path, check=True
    )
    assert pd.read_csv(tmp_path / "out.csv")["p_cough"].item() > 0.5


@pytest.mark.parametrize(("objective", "stop"), [("multitask", 5), ("fusion", 8), ("fusion", 14)])
def test_a_stopped_run_goes_on_to_the_same_result(objective, stop, recipe, cache, monkeypatch):
    def run():
        return fine_tune(make_posts(), objective, replace(recipe, epochs=2)).predict_proba(TEXTS)

    steps, clip = [], training.nn.utils.clip_grad_norm_

    def counted(*given):
        steps.append(1)
        if len(steps) == limit:
            raise KeyboardInterrupt
        clip(*given)

    monkeypatch.setattr(training.nn.utils, "clip_grad_norm_", counted)
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    limit = 0
    expected, total = run(), len(steps)
    limit = total + stop + 1
    with pytest.raises(KeyboardInterrupt):
        run()
    assert run().equals(expected)
    assert len(steps) == 2 * total + 1  # only the interrupted step is done twice
    assert not list(cache.rglob("*.pt"))


def test_the_mixture_holds_out_test_posts_and_repeats_the_rest():
    train, test = load_posts("practice")
    posts = replace(BEST_MIXTURE, roughened=0).posts(train, test)
    assert not is_copy(posts, test).any()
    assert set(posts["text"].value_counts()[train["text"]]) == {BEST_MIXTURE.repeats}
    assert posts.notna().all(axis=None)


def test_roughening_changes_its_share_of_texts_and_no_label():
    posts = load_corpus("mgenda")
    rough = roughen(posts, 0.5)
    assert 0.4 < (rough["text"] != posts["text"]).mean() < 0.55
    assert rough.drop(columns="text").equals(posts.drop(columns="text"))
    assert rough.equals(roughen(posts, 0.5))


def test_the_preset_through_the_command(recipe, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("symptomlab.posts.best.BEST_MIXTURE", Mixture(["mgenda"], repeats=1))
    out = str(tmp_path / "best")
    command = [
        "train",
        "--preset",
        "best",
        "--encoder",
        recipe.encoder,
        "--epochs",
        "1",
        "--out",
        out,
    ]
    assert main([*command, "--dataset", "practice"]) == 0
    assert Detector.load(out).training.items() >= {"method": "best", "pool_by_label": True}.items()
    assert main(["audit", "--model", out, "--wider"]) == 0
    assert "Answers unchanged by typos" in capsys.readouterr().out
    (tmp_path / "own.csv").write_text("text,cough,rash\na cough,1,0\na rash,0,1\n")
    assert main([*command, "--data", str(tmp_path / "own.csv")]) == 1
    assert "not labelled for rash" in capsys.readouterr().err
    assert main([*command, "--data", str(tmp_path / "own.csv"), "--labels", "cough"]) == 0
    assert Detector.load(out).labels == ["cough"]


OWN = """new_ID,symptom,type,text
1,Rash,case,my rash
1,rash,Non-case: Pets,the dog's rash
1,rash,case:place,a rash here
1,rash,non-case:place,a rash abroad
1,rash,edit:typos,my rsah
"""


def test_a_checklist_with_contrasts_and_a_label_of_ones_own(tmp_path):
    (tmp_path / "own.csv").write_text(OWN)
    checklist = read_checklist(tmp_path / "own.csv", ["rash"])
    answers = pd.Series([True, False, False, False, False])
    pairs = score_pairs(checklist, answers).set_index("contrast")
    assert pairs["flipped"].to_dict() == {"pets": True, "place": False}
    assert steadiness(checklist, answers).to_dict() == {"typos": 0}
    assert steadiness(checklist, answers | True).to_dict() == {"typos": 1}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("edit:", "edti:", "line 6: 'edti'"), ("1,Rash,case,my rash\n", "", "without its opposite")],
)
def test_a_slip_in_such_a_checklist_is_named(tmp_path, old, new, cause):
    (tmp_path / "own.csv").write_text(OWN.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_checklist(tmp_path / "own.csv", ["rash"])
