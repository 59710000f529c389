"""A simulated stream of posts that follows given case curves.

Every rate here is an assumption made for teaching. None was measured on a real platform.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import gamma

from symptomlab.errors import InputError
from symptomlab.posts.concepts import SYMPTOMS

CASE, RECOVERY, MEMORY, WORRY, NEWS, DENIAL, CHATTER = KINDS = (
    "Case",
    "Recovery",
    "Memory",
    "Worry",
    "News",
    "Denial",
    "Chatter",
)
_WEEKDAYS = np.array([1.0, 1.0, 1.0, 1.0, 0.95, 0.8, 0.85])  # Monday first
_SCARE_HALF_LIFE = 5  # days


def kinds_of(posts: pd.DataFrame) -> pd.Series:
    """Which of `KINDS` each post is, by its labels and its four attributes."""
    tests = {
        CASE: posts[list(SYMPTOMS)].eq(1).any(axis="columns"),
        RECOVERY: posts["recovery"] == "full",
        MEMORY: posts["timing"] == "outside_24h",
        WORRY: posts["uncertainty"] == "speculative",
        NEWS: posts["evidence"] == "does_not_apply",
        DENIAL: posts["evidence"] != "none",
    }
    return pd.Series(np.select(list(tests.values()), list(tests), CHATTER), posts.index)


def posting_rates(illness: pd.DataFrame, alarm: np.ndarray) -> dict[str, np.ndarray]:
    """Posts of each kind for every 100 of chatter, by day and region.

    `illness` is 1 on a region's average day. `alarm` is 0 unless there is a scare.
    """
    cases = 1 + 4 * illness.to_numpy()
    return {
        CASE: cases,
        RECOVERY: 0.5 * _delayed(cases, days=12),
        MEMORY: 0.5 * _delayed(cases, days=60),
        WORRY: 1 + 0.4 * alarm,
        NEWS: 2 + 0.6 * alarm,
        DENIAL: np.full(cases.shape, 0.5),
        CHATTER: np.full(cases.shape, 100),
    }


def simulate_stream(
    cases: pd.DataFrame,
    kinds: pd.Series,
    *,
    volume: float = 300,
    scares: Iterable[pd.Timestamp | str] = (),
    scare_size: float = 30,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each simulated post: `date`, `region`, and `post`, its label in the index of `kinds`.

    `cases` has `date`, `region` and `cases`. `kinds` gives the kind of each post that may be drawn.
    A region starts with about `volume` posts of chatter a day, and its activity then wanders for
    reasons of its own. A scare starts everywhere on each date in `scares`, with `scare_size` more
    posts of worry and news for every 100 of chatter, and fades. One seed gives the same cases,
    recoveries, memories and chatter, whatever the scares.
    """
    if absent := [kind for kind in KINDS if not (kinds == kind).any()]:
        raise InputError(f"There is no post of the kind {absent[0]!r} to draw.")
    if not (volume > 0 and scare_size >= 0):
        raise InputError("volume must be positive, and scare_size not negative.")
    counts = cases.pivot(index="date", columns="region", values="cases").asfreq("D")
    # Reports follow the working week and carry corrections. Illness does neither.
    smooth = counts.where(counts >= 0).rolling(7, min_periods=1, center=True).mean().ffill().bfill()
    illness = (smooth / smooth.mean()).fillna(0)
    days = pd.DatetimeIndex(illness.index)

    alarm = np.zeros(illness.shape)
    for start in scares:
        since = (days - pd.Timestamp(start)).days.to_numpy()[:, None]
        alarm += scare_size * (since >= 0) * 0.5 ** (since.clip(0) / _SCARE_HALF_LIFE)
    shared, *generators = np.random.default_rng(seed).spawn(1 + len(KINDS))
    wander = lfilter([1], [1, -0.99], shared.normal(0, 0.05, illness.shape), axis=0)
    activity = volume / 100 * np.exp(wander) * _WEEKDAYS[days.day_of_week][:, None]

    places, posts = [], []
    for (kind, rate), rng in zip(posting_rates(illness, alarm).items(), generators, strict=True):
        numbers = rng.poisson(activity * rate).ravel()
        places.append(np.repeat(np.arange(len(numbers)), numbers))
        posts.append(rng.choice(kinds.index[kinds == kind], numbers.sum()))
    place = np.concatenate(places)
    order = place.argsort(kind="stable")
    day, region = np.divmod(place[order], illness.shape[1])
    return pd.DataFrame(
        {
            "date": days[day],
            "region": pd.Categorical.from_codes(region, illness.columns),
            "post": np.concatenate(posts)[order],
        }
    )


def _delayed(rate: np.ndarray, days: float) -> np.ndarray:
    """`rate` after delays that average `days`. Before its start it is taken to have been steady."""
    weights = np.diff(gamma.cdf(np.arange(5 * days) - 0.5, a=3, scale=days / 3))
    return rate[0] + lfilter(weights / weights.sum(), 1, rate - rate[0], axis=0)
