"""A simulator of epidemics and of surveys about them, in which the truth is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import gamma

from symptomlab.datasets.signals import GROUPS, SIGNALS
from symptomlab.errors import InputError

# For each signal that responds to the epidemic: its percentage when nobody is infected, and the
# points that it gains for each 1% of the population that is ill.
DRIVERS = {
    "cmnty_cli": (6.0, 14.0),
    "hh_fever": (0.8, 1.4),
    "self_fever": (0.5, 0.8),
    "self_anosmia_ageusia": (0.7, 1.0),
}
_WEEKDAYS = np.array([0.85, 1.0, 1.1, 1.15, 1.2, 0.95, 0.75])  # Monday first
_DAYS_ILL = 7
_WARM_UP = 60  # days simulated before the table starts, so that delays have a past to draw on


@dataclass(frozen=True)
class Simulation:
    """Simulated data, and the truth behind it."""

    table: pd.DataFrame
    """`date`, `region`, `cases` (new, as reported) and the 35 signals, in percent."""
    infections: pd.DataFrame
    """New infections, with a row a date and a column a region."""
    population: pd.Series
    drivers: tuple[str, ...]
    """The signals that respond to infections. The others only drift."""


def simulate(
    regions: int = 24,
    days: int = 145,
    seed: int = 0,
    *,
    start: str = "2020-04-17",
    delay: float = 6.0,
    sampled: float = 4e-4,
    glitches: bool = True,
) -> Simulation:
    """Simulate waves of infection, a daily survey, and the case counts that get reported.

    `delay` is the mean number of days from infection to report, by which the drivers lead cases.
    `sampled` is the share of a region's people who answer each day. With `glitches`, a few counts
    are held back a day or revised below zero, and a few rows are missing.
    """
    if regions < 1 or days < 1 or delay <= 0 or not 0 < sampled <= 1:
        raise InputError("regions, days and delay must be positive, and sampled in (0, 1].")
    rng = np.random.default_rng(seed)
    dates = pd.date_range(
        pd.Timestamp(start) - pd.Timedelta(days=_WARM_UP), periods=days + _WARM_UP
    )
    names = [f"R{number:02}" for number in range(1, regions + 1)]
    population = np.clip(rng.lognormal(np.log(4e6), 0.8, regions), 5e5, 4e7).round()

    incidence = _waves(rng, len(dates), regions)
    cases = _reports(rng, incidence * population, dates, delay)
    percent_ill = 100 * lfilter(np.ones(_DAYS_ILL), 1, incidence, axis=0)
    answers = np.maximum(population * sampled, 1).astype(int)
    signals = {
        name: 100 * rng.binomial(answers, _true_share(rng, name, percent_ill)) / answers
        for name in SIGNALS
    }

    index = pd.MultiIndex.from_product([dates[_WARM_UP:], names], names=["date", "region"])
    columns = {"cases": cases, **signals}
    table = pd.DataFrame({k: v[_WARM_UP:].ravel() for k, v in columns.items()}, index=index)
    table = table.reset_index()
    return Simulation(
        table=_add_glitches(rng, table, regions) if glitches else table,
        infections=pd.DataFrame(incidence * population, dates, names).iloc[_WARM_UP:],
        population=pd.Series(population, names),
        drivers=tuple(DRIVERS),
    )


def _waves(rng: np.random.Generator, days: int, regions: int) -> np.ndarray:
    """The share of each region newly infected each day: national waves, felt unevenly."""
    day = np.arange(days)[:, None]
    incidence = np.full((days, regions), 6e-5) * rng.lognormal(0, 0.4, regions)
    for national_peak in np.arange(_WARM_UP, days + 100, 105):
        peak = national_peak + rng.normal(0, 22, regions)
        width = rng.uniform(14, 30, regions)
        height = rng.lognormal(np.log(7e-4), 0.6, regions)
        incidence += height * np.exp(-0.5 * ((day - peak) / width) ** 2)
    return incidence


def _reports(
    rng: np.random.Generator, infections: np.ndarray, dates: pd.DatetimeIndex, delay: float
) -> np.ndarray:
    """A share of infections, reported late, by weekday, and with more than Poisson noise."""
    regions = infections.shape[1]
    delays = np.diff(gamma.cdf(np.arange(_WARM_UP) - 0.5, a=4, scale=delay / 4))
    detected = rng.uniform(0.2, 0.35, regions) * np.exp(_drift(rng, infections.shape, 0.01))
    rhythm = _WEEKDAYS[dates.day_of_week][:, None] ** rng.uniform(0.3, 1.7, regions)
    expected = lfilter(delays, 1, infections, axis=0) * detected * rhythm
    return rng.poisson(expected * rng.gamma(40, 1 / 40, expected.shape)).astype(float)


def _true_share(rng: np.random.Generator, name: str, percent_ill: np.ndarray) -> np.ndarray:
    days, regions = percent_ill.shape
    usual, gain = DRIVERS.get(
        name, (rng.uniform(30, 60) if GROUPS[name] == "Behaviour" else rng.uniform(2, 15), 0.0)
    )
    local = rng.normal(0, 0.12, regions)
    season = _drift(rng, (days, 1), 0.012)
    percent = usual * np.exp(local + season) + gain * percent_ill
    return np.clip(percent / 100, 0, 1)


def _drift(rng: np.random.Generator, shape: tuple[int, ...], step: float) -> np.ndarray:
    return lfilter([1], [1, -0.99], rng.normal(0, step, shape), axis=0)


def _add_glitches(rng: np.random.Generator, table: pd.DataFrame, regions: int) -> pd.DataFrame:
    cases = table["cases"].to_numpy(copy=True)
    held = np.flatnonzero(rng.random(max(len(cases) - regions, 0)) < 0.005)
    for row in held:  # the same region's next day is `regions` rows on
        cases[row + regions], cases[row] = cases[row + regions] + cases[row], 0
    revised = rng.random(len(cases)) < 0.002
    cases[revised] = -np.ceil(cases[revised] * rng.uniform(0.1, 2, revised.sum()))
    return table.assign(cases=cases)[rng.random(len(cases)) > 0.001].reset_index(drop=True)
