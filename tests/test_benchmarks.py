import numpy as np
import pandas as pd
import pytest

from symptomlab.paths import PROJECT
from symptomlab.results import FOLDER, load_results


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(PROJECT)


def test_the_page_says_what_was_met_missed_and_extrapolated():
    from benchmarks.page import write_up

    usual = {"job": "sweep", "size": 50, "unit": "regions", "seconds": 2.0, "peer": "Loop"}
    usual |= {"peer_timed_on": 50, "peer_seconds": 6.0, "ratio": 3.0, "target": 2}
    usual |= {"hardware": "Abacus", "date": "2020-01-02"}
    worse = {"measure": "MAE", "our_score": 20.0, "peer_score": 10.0, "as_accurate": False}
    rows = [
        usual | {"title": "Quick"},
        usual | {"title": "Slow", "ratio": 1.99, "peer_timed_on": 3},
        usual | {"title": "Wrong"} | worse,
        {"job": "help", "title": "Help", "size": 1, "seconds": 0.6, "limit": 0.5},
        {"job": "chapter", "title": "01_big", "seconds": 9, "peak_memory_mb": 6100},
    ]
    lines = write_up(pd.DataFrame(rows)).splitlines()
    assert {
        "Targets met: 1 of 3.",
        "| Quick | 50 regions | Loop | 2.0 | 6.0 | 3.0× | 2×, met | Not compared |",
        "| Slow | 50 regions | Loop | 2.0 | 6.0 † 3 | 1.9× | 2×, **missed** | Not compared |",
        "| Wrong | 50 regions | Loop | 2.0 | 6.0 | 3.0× | 2×, **missed** on accuracy | MAE 20.0; peer 10.0 |",
        "| Help |  | 0.60 | under 0.5 s, **missed** |",
        "| `01_big` | 9 | 6.1 | **missed** |",
    } <= set(lines)
    absent = next(line for line in lines if line.startswith("Not measured"))
    assert "`llm`" in absent and "`sweep`" not in absent


def test_the_books_page_is_written_from_the_recorded_table():
    from benchmarks.page import write_up

    recorded = (FOLDER / "benchmarks.csv").exists()
    page = write_up(load_results("benchmarks") if recorded else pd.DataFrame())
    assert (PROJECT / "book" / "benchmarks.md").read_text("utf-8") == page


def test_extrapolation_counts_start_up_once():
    from benchmarks.timing import Outcome

    assert Outcome(seconds=5, start_up=3).scaled(10).seconds == 23


def test_one_changed_label_makes_a_post_disagree():
    from benchmarks.accuracy import same_calls

    peer = np.zeros((10, 8))
    ours = peer + 0.4
    ours[0, 0] = 0.5
    judged = same_calls(ours, peer)
    assert (judged.our_score, judged.as_accurate) == (0.9, False)
