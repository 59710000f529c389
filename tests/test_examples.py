"""The example files are what their README says, and the manual's commands work on them."""

import pandas as pd

from symptomlab.cli import main
from symptomlab.datasets.surveillance import read_surveillance
from symptomlab.paths import DATA, PROJECT
from symptomlab.posts.checklist import contrast_pairs, read_checklist
from symptomlab.posts.methods import is_copy
from symptomlab.posts.reading import read_labelled

EXAMPLES = DATA / "examples"


def test_the_messy_counts_are_read_as_they_were_meant():
    table = read_surveillance(EXAMPLES / "simulated_counts.csv").set_index(["region", "date"])
    assert table.groupby("region").size().to_dict() == dict.fromkeys(
        ["East", "North", "South", "West"], 168
    )
    assert list(table.loc[("North", "2024-09-02")]) == [1279, 18.54, 1.70]


def test_the_reports_follow_their_rule_and_share_no_text_with_the_checklist():
    own = read_labelled(EXAMPLES / "model_written_reports.csv", concepts=["subject"])
    checklist = read_checklist(EXAMPLES / "model_written_checklist.csv", own.labels)
    assert (len(own.posts), own.labels) == (222, ["vomiting", "rash"])
    near = own.posts[own.concepts[0]].isin(["writer", "household"])
    assert own.posts[own.labels].any(axis="columns").equals(near)
    assert contrast_pairs(checklist).value_counts("contrast").to_dict() == {
        "animal": 24,
        "stranger": 24,
    }
    assert not is_copy(own.posts, checklist).any()


def test_the_example_posts_and_counts_give_estimates(tmp_path):
    table, out = str(tmp_path / "table.csv"), str(tmp_path / "estimates.csv")
    posts, counts = (str(EXAMPLES / f"simulated_{name}.csv") for name in ("posts", "counts"))
    model = str(PROJECT / "tests" / "fixtures" / "detector-format-2")
    options = ["--model", model, "--cases", counts, "--decimal", ",", "--out", table]
    assert main(["signal", posts, *options]) == 0
    assert main(["estimate", table, "--out", out]) == 0
    assert pd.read_csv(table)["sample_size"].sum() == 1116
    estimates = pd.read_csv(out)
    assert len(estimates) == 4 * 14 + 7  # the last two weeks, and the week that East was closed
    assert (estimates["lower"] < estimates["upper"]).all()
