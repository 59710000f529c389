"""The figures and verdicts that the front page, the results page and the README quote."""

import re
import shutil
from copy import deepcopy

import jinja2
import pandas as pd
import pytest
from PIL import Image

from symptomlab.paths import PROJECT
from symptomlab.publishing import headline
from symptomlab.publishing.findings import load_findings
from symptomlab.publishing.key_figures import QUOTED, stored_figures
from symptomlab.publishing.templates import fill, page_values
from symptomlab.publishing.verdicts import HELD, NOT_HELD, NOT_SHOWN, PARTLY, verdicts
from symptomlab.results import FOLDER, load_results

# For each claim: its verdict, and a change to one of our figures that must give another.
CLAIMS = {
    "useful": (HELD, "carry_forward", 250, NOT_HELD),
    "headline": (NOT_HELD, "resnet", 240, HELD),
    "resnet_best": (NOT_HELD, "resnet", 280, HELD),
    "classical": (HELD, "classical_gap", 0.11, NOT_HELD),
    "local": (HELD, "local_losers", ["tree"], NOT_HELD),
    "states": (PARTLY, "states_won", 20, NOT_HELD),
    "fifteen": (HELD, "fifteen_signals", 520, NOT_HELD),
    "one_signal": (HELD, "commonest_top_five", 30, NOT_HELD),
    "signals_differ": (NOT_SHOWN, "shared_within_region", 4.5, HELD),
    "hidden_weakness": (HELD, "flip_accuracy baseline", 0.8, NOT_HELD),
    "context": (HELD, "on_context", 0.9, NOT_HELD),
    "calf_helps": (HELD, "p flip_accuracy calf", 0.2, NOT_SHOWN),
    "calf_best": (NOT_SHOWN, "best_rival_flips", 0.8, HELD),
    "no_cost": (HELD, "macro_f1 calf", 0.8, NOT_HELD),
    "every_symptom": (HELD, "symptoms_improved", 7, NOT_HELD),
    "travels": (HELD, "p flu_or_fever_f1 calf", 0.2, NOT_SHOWN),
    "steering": (HELD, "flip_accuracy fewshot", 0.86, NOT_SHOWN),
    "objective": (NOT_SHOWN, "seed_spread", 0.001, HELD),
    "fewshot": (HELD, "macro_f1 calf", 0.95, NOT_SHOWN),
    "predicts": (NOT_SHOWN, "rho", 0.8, HELD),
    "encoders": (HELD, "by_encoder roberta-large calf", 0.2, NOT_HELD),
    "writer": (HELD, "weak_writer", 0.6, NOT_HELD),
}


@pytest.fixture(scope="module")
def findings():
    return load_findings()


def page(name, **changes):
    return fill((PROJECT / f"book/{name}.md").read_text(encoding="utf-8"), page_values() | changes)


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_verdict_follows_the_figures(findings, claim):
    expected, place, value, changed = CLAIMS[claim]
    assert verdicts(findings)[claim] == expected, "the chapters' take-aways may need rewriting too"
    other = deepcopy(findings)
    *outer, name = place.split()
    figures = other.ours
    for key in outer:
        figures = figures[key]
    figures[name] = value
    assert verdicts(other)[claim] == changed


def test_the_results_page_shows_every_verdict_once(findings):
    source = (PROJECT / "book/results.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"verdict\.(\w+)", source)) == sorted(verdicts(findings))
    assert verdicts(findings).keys() == CLAIMS.keys()


def test_the_front_pages_sentences_are_true_of_its_figures(findings):
    ours, paper = findings.ours, findings.paper
    assert ours["resnet_peeking"] == pytest.approx(paper["resnet"], rel=0.1)
    assert ours["resnet"] > 1.1 * paper["resnet"]
    assert ours["estimator"] < paper["resnet"]
    assert ours["relative_mae"] < 1
    assert ours["flip_accuracy"]["baseline"] < 0.5 < 0.8 < ours["macro_f1"]["baseline"]


def test_the_papers_figures_are_those_that_they_state(findings):
    stated = {"resnet": 226.30, "best_rival": 287.63, "states_won": 49, "in_some_top_five": 32}
    assert {name: findings.paper[name] for name in stated} == stated
    assert findings.paper["local_losers"] == ["cnn"]
    assert findings.paper["best_rival_flips"] == 0.829


@pytest.mark.parametrize("chapter", QUOTED)
def test_the_quoted_key_figures_are_the_stored_chapters(chapter):
    copied = load_results("key_figures").query("chapter == @chapter").set_index("name")["value"]
    for figure in stored_figures(chapter).itertuples():
        assert copied.get(figure.name) == pytest.approx(figure.value, abs=1e-6), (
            "delete data/results/key_figures.csv, and run `symptomlab record key_figures`"
        )


def test_the_readmes_figure_has_the_present_numbers(findings):
    with Image.open(headline.README_COPY) as picture:
        assert picture.text["Description"] == headline.describe(findings), (
            "run `python -m symptomlab.publishing.headline`"
        )


def test_the_best_detector_is_quoted_in_its_8_bit_form(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    others = dict.fromkeys(["wider_flip_accuracy", "forum_f1", "flu_or_fever_f1"], 0.5)
    made_up = {"form": ["int8", "full"], "macro_f1": [0.111, 0.9], "flip_accuracy": [0.987, 0.222]}
    pd.DataFrame(made_up | others | {"encoder": "a/b", "format": 1}).to_csv(
        tmp_path / "posts_best.csv"
    )
    found = load_findings(tmp_path)
    results = page("results", best=found.best)
    assert re.search(r"0\.111 \| <[^>]+>Missed<", results)
    assert re.search(r"0\.987 \| <[^>]+>Met<", results)
    assert "our best detector 99%" in page("index", best=found.best, headline_figure=str)
    assert "0.111 and 0.987" in headline.describe(found)


def test_a_figure_that_does_not_exist_stops_the_page():
    with pytest.raises(jinja2.UndefinedError, match="estimater"):
        fill("{{ ours.estimater }}", page_values())
