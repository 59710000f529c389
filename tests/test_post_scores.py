import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from symptomlab.errors import InputError
from symptomlab.posts.bootstrap import bootstrap, compare, resample_counts
from symptomlab.posts.checklist import flip_accuracy, load_checklist, read_checklist, score_pairs
from symptomlab.posts.concepts import CONTRASTS
from symptomlab.posts.experiments import chosen_weight
from symptomlab.posts.explain import diff, highlight, notes, word_effects
from symptomlab.posts.methods import METHODS, TRAINED
from symptomlab.posts.ngrams import KeywordDetector
from symptomlab.posts.recorded import main_runs
from symptomlab.posts.scoring import f1
from symptomlab.posts.suite import SCORES, Suite
from symptomlab.results import load_results

CLEAN = """source_ID,new_ID,symptom,type,Tweet
1,01,hay fever,within_24hrs,"Sneezing, today"
1,01,hay fever,outside_24hrs,"Sneezing, last May"
2,1,cold,within_24hrs,Cold today
2,1,cold,outside_24hrs,Cold last May
3,2,cold,within_24hrs,A cold tonight
3,2,cold,outside_24hrs,A cold in March
"""


def read(tmp_path, text):
    (tmp_path / "checklist.csv").write_text(text)
    return read_checklist(tmp_path / "checklist.csv")


def test_f1_agrees_with_scikit_learn_with_and_without_counts():
    rng = np.random.default_rng(0)
    truth, predicted = rng.random((2, 60, 4)) < [0.3, 0.5, 0.1, 0]
    counts = rng.integers(0, 3, (1, 60))
    assert np.allclose(
        f1(truth, predicted), f1_score(truth, predicted, average=None, zero_division=0)
    )
    repeated = (np.repeat(table, counts[0], axis=0) for table in (truth, predicted))
    assert np.allclose(
        f1(truth, predicted, counts)[0], f1_score(*repeated, average=None, zero_division=0)
    )


def test_flip_accuracy_needs_both_sides_right():
    checklist = load_checklist("development")
    right = checklist["variant"].isin([contrast.positive for contrast in CONTRASTS.values()])
    answers = [
        right,
        ~right,
        right | True,
        right & False,
        right | (checklist["variant"] == "full_recovery"),
    ]
    assert [flip_accuracy(score_pairs(checklist, given)) for given in answers] == [1, 0, 0, 0, 0.8]


def test_flip_accuracy_weighs_symptoms_equally(tmp_path):
    answers = pd.Series([True, False, True, True, True, True])
    assert flip_accuracy(score_pairs(read(tmp_path, CLEAN), answers)) == 0.5


def test_a_checklist_as_people_save_it(tmp_path):
    messy = "My checklist\n\n" + CLEAN.replace(",", ";").replace("Sneezing;", "Sneezing,").replace(
        "hay fever", "Hay Fever"
    ).replace("Tweet", "TEXT").replace("within", "Within")
    pd.testing.assert_frame_equal(read(tmp_path, messy), read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Tweet", "words", "no column Tweet"),
        ("2,1,cold,within", "2,1,gout,within", "line 4: 'gout'"),
        ("3,2,cold,within_24hrs", "3,2,cold,soon", "line 6: 'soon'"),
        ("3,2,", "3,1,", "line 6: set 1 has within_24hrs twice"),
        ("3,2,cold,outside", "3,9,cold,outside", "line 6: .* without its opposite"),
        ("Cold today", "", "line 4: Tweet is empty"),
    ],
)
def test_a_faulty_checklist_is_refused_with_the_place(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, CLEAN.replace(old, new))


def test_resampling_keeps_each_stratum_whole():
    counts = resample_counts(pd.Series(list("abaab")), 200, np.random.default_rng(0))
    assert set(counts[:, [0, 2, 3]].sum(axis=1)) == {3}
    assert set(counts[:, [1, 4]].sum(axis=1)) == {2}
    assert counts.max() == 3


def test_the_bootstrap_is_paired_and_centred_on_the_scores():
    suite = Suite.load("practice")
    answers = suite.recorded(pd.Series(suite.ask(KeywordDetector()).packed()))
    observed = suite.score(suite.ask(KeywordDetector()))
    for name, replicates in bootstrap(suite, {"a": answers, "b": answers}).items():
        assert replicates["a"].equals(replicates["b"])
        assert replicates["a"].mean() == pytest.approx(observed[name], abs=0.005)
        assert replicates["a"].std() > 0


def test_p_values_are_one_sided():
    noise = np.random.default_rng(0).normal(size=20_000)
    observed = pd.Series({"reference": 0, "better": 1.645, "worse": -1.645})
    table = compare(
        observed,
        pd.DataFrame({"reference": 0, "better": noise + 1.645, "worse": noise - 1.645}),
        "reference",
    )
    assert table["p"].tolist() == pytest.approx([1, 0.05, 0.95], abs=0.01)
    assert table.loc["better", "gain_high"] == pytest.approx(1.645 + 1.96, abs=0.05)


def test_explanations_find_the_word_and_keep_text_as_text():
    effects = word_effects(KeywordDetector(), "my <b>cough</b> again", "cough")
    assert effects.gt(0).tolist() == [False, True, False]
    assert "<b>" not in notes([("<b>", highlight(effects)), ("", diff("<b> a", "<b> <b>"))]).data
    assert diff("ill today", "ill last May").endswith(">last May</ins>")


def test_every_trained_method_is_recorded_with_the_chosen_weight():
    runs = main_runs()
    assert sorted(runs.index) == sorted(TRAINED)
    for name, weight in runs["auxiliary_weight"].items():
        assert weight == (chosen_weight() if METHODS[name].objective == "multitask" else 0)


@pytest.mark.real_data
def test_recorded_scores_follow_from_the_recorded_answers():
    suite = Suite.load()
    for _, run in load_results("posts_methods").iterrows():
        assert suite.score(suite.recorded(run)) == pytest.approx(
            run[list(SCORES)].to_dict(), abs=1e-4
        )
    compared = (
        load_results("posts_comparison")
        .query("tests == 'whole'")
        .pivot(index="method", columns="measure", values="score")
    )
    assert np.allclose(compared.loc[TRAINED, list(SCORES)], main_runs().loc[TRAINED, list(SCORES)])
