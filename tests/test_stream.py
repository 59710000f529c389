"""The simulated stream of posts."""

import numpy as np
import pandas as pd
import pytest

from symptomlab.datasets.posts import load_corpus
from symptomlab.errors import InputError
from symptomlab.posts.stream import KINDS, kinds_of, simulate_stream

DAYS = pd.date_range("2021-01-01", periods=240)
WAVE = pd.DataFrame(
    {"date": DAYS, "region": "A", "cases": 1000 * np.exp(-(((np.arange(240) - 60) / 12) ** 2))}
)
POOL = pd.Series(KINDS, index=range(10, 17))


def by_kind(stream):
    return pd.crosstab(stream["date"], stream["post"].map(POOL))


def test_cases_come_first_then_recoveries_then_memories():
    counts = by_kind(simulate_stream(WAVE, POOL, volume=1000))
    rates = counts.div(counts["Chatter"], axis="index").rolling(9, center=True).mean()
    lag = (rates.idxmax() - DAYS[60]).dt.days
    assert abs(lag["Case"]) <= 2
    assert 7 <= lag["Recovery"] <= 15
    assert 30 <= lag["Memory"] <= 60


def test_a_scare_adds_only_talk_and_only_once_it_starts():
    quiet, scared = (by_kind(simulate_stream(WAVE, POOL, scares=s)) for s in ([], [DAYS[200]]))
    talk = ["News", "Worry"]
    pd.testing.assert_frame_equal(quiet.drop(columns=talk), scared.drop(columns=talk))
    pd.testing.assert_frame_equal(quiet[:200], scared[:200])
    assert (scared[talk][200:205].sum() > 4 * quiet[talk][200:205].sum()).all()


def test_the_seed_decides_the_stream_and_odd_counts_do_no_harm():
    odd = pd.concat([WAVE.drop(range(20, 40)), WAVE.assign(region="B", cases=0)])
    odd.iloc[5, 2] = -500
    one, again, other = (simulate_stream(odd, POOL, volume=30, seed=seed) for seed in (1, 1, 2))
    assert one.equals(again) and not one.equals(other)
    assert one.groupby(["date", "region"]).ngroups == 2 * len(DAYS)


def test_every_kind_is_in_the_corpus_and_none_may_be_missing():
    posts = load_corpus("mgenda")
    kinds = kinds_of(posts)
    assert set(kinds) == set(KINDS)
    assert (kinds == "Case").sum() == 1000
    with pytest.raises(InputError, match="'News'"):
        simulate_stream(WAVE, kinds[kinds != "News"])
