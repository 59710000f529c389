"""Reading a user's labelled posts, and auditing another system's predictions."""

import pandas as pd
import pytest

from symptomlab.cli import main
from symptomlab.errors import InputError
from symptomlab.posts.checklist import answer_checklist, flip_accuracy, load_checklist, score_pairs
from symptomlab.posts.ngrams import KeywordDetector
from symptomlab.posts.reading import read_labelled

POSTS = "ID,Text,Hay fever,Rash,Timing,likes\n" + "".join(
    f"{n},post {n},{'pn'[n % 2]},{('Yes', 'no', 'no')[n % 3]},Within 24h,{n}\n" for n in range(9)
)
CHECKLIST = """new_ID,symptom,type,Tweet
1,cold,within_24hrs,=cold <script>today
1,cold,outside_24hrs,=cold <script>in May
2,cold,partial_recovery,Cold easing
2,cold,full_recovery,Cold gone
"""
ANSWERS = "Text;P_cold\nCold gone;0,125\nCold easing;0,875\n'=cold <script>today;1\n'=cold <script>in May;0,5\n"


def test_labels_and_concepts_are_found_in_any_spelling(tmp_path):
    (tmp_path / "posts.csv").write_text(POSTS)
    own = read_labelled(tmp_path / "posts.csv")
    assert (own.labels, own.concepts) == (["hayfever", "Rash"], ["timing"])
    assert own.posts.iloc[3].tolist() == ["post 3", 0, 1, "within_24h"]
    assert read_labelled(tmp_path / "posts.csv", ["rash"], []).posts.columns.tolist() == [
        "text",
        "Rash",
    ]


def test_a_workbook_in_medwebs_form(tmp_path):
    with pd.ExcelWriter(tmp_path / "medweb.xlsx") as book:
        pd.DataFrame({"About": ["Terms of use"]}).to_excel(book, sheet_name="README", index=False)
        posts = {"ID": ["1ja", "2ja"], "Tweet": ["熱がある", "晴れ"], "Fever": ["p", "n"]}
        pd.DataFrame(posts).to_excel(book, sheet_name="ja_train", index=False)
    assert read_labelled(tmp_path / "medweb.xlsx").posts.to_dict("list") == {
        "text": ["熱がある", "晴れ"],
        "fever": [1, 0],
    }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("3,n,Yes", "3,n,Yse", "line 5: Rash is 'Yse'"),
        ("3,n,Yes", "3,,Yes", "line 5: Hay fever is empty"),
        ("post 3", "", "line 5: Text is empty"),
        ("Yes", "no", "Rash is the same in every post"),
    ],
)
def test_a_slip_is_reported_and_never_dropped(tmp_path, old, new, cause):
    (tmp_path / "posts.csv").write_text(POSTS.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_labelled(tmp_path / "posts.csv")


def test_exported_texts_come_back_as_the_same_score(tmp_path, capsys):
    assert main(["audit", "--export", str(tmp_path / "texts.csv")]) == 0
    texts = pd.read_csv(tmp_path / "texts.csv").sample(frac=1, random_state=0)
    texts.join(KeywordDetector().predict_proba(texts["text"])).to_csv(tmp_path / "answers.csv")
    assert main(["audit", "--predictions", str(tmp_path / "answers.csv")]) == 0
    checklist = load_checklist()
    direct = flip_accuracy(score_pairs(checklist, answer_checklist(KeywordDetector(), checklist)))
    assert f"Flip accuracy: {direct:.3f}" in capsys.readouterr().out


def audit(tmp_path, answers):
    (tmp_path / "checklist.csv").write_text(CHECKLIST)
    (tmp_path / "answers.csv").write_text(answers)
    files = {"--checklist": "checklist.csv", "--predictions": "answers.csv", "--report": "a.html"}
    return main(["audit", *(f"{option}={tmp_path / name}" for option, name in files.items())])


def test_the_report_lists_the_failures_as_text(tmp_path):
    assert audit(tmp_path, ANSWERS) == 0
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("0.500", "False alarm", "&lt;script&gt;today"))
    assert "<script>" not in page
    assert "easing" not in page


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        (ANSWERS.replace("Cold gone", "Other"), "no answer for 1"),
        (ANSWERS.replace("0,875", "87"), "line 3: P_cold must be from 0 to 1"),
        (ANSWERS + "Cold gone;1\n", "line 6: an earlier line"),
        (ANSWERS.replace("P_cold", "p_fever"), "no label 'cold'"),
    ],
    ids=["missing", "percent", "twice", "other symptom"],
)
def test_unusable_predictions_are_refused(tmp_path, capsys, answers, cause):
    assert audit(tmp_path, answers) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "a.html").exists()
