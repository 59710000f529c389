"""The estimator on simulated data: accuracy, odd shapes, and what it may not see."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from symptomlab.cases.backtest import NO_SURVEY, SURVEY, backtest, summarise
from symptomlab.cases.estimator import CaseEstimator, estimate_missing
from symptomlab.cases.panel import signal_columns, to_weeks
from symptomlab.cases.scoring import mae, nmae, split_by_date
from symptomlab.datasets.simulate import simulate
from symptomlab.datasets.survey import load_survey
from symptomlab.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

KEYS = ["date", "region", "cases"]
EVERYTHING = simulate(12, 200, seed=11).table
TABLE = EVERYTHING[[*KEYS, "cmnty_cli", "hh_fever", "diabetes"]]
DAY = (TABLE["date"] - TABLE["date"].min()).dt.days
CUTOFFS = TABLE["date"].min() + pd.to_timedelta([87, 115, 143, 171], unit="D")
SMALL = TABLE[(DAY < 70) & (TABLE["region"] <= "R04")]
BOUNDS = ["lower", "estimate", "upper"]


def hiding(table, rows):
    return table.assign(cases=table["cases"].mask(rows))


def assert_sound(estimates):
    values = estimates[BOUNDS].to_numpy()
    assert len(values) and np.isfinite(values).all() and (values >= 0).all()
    assert (np.diff(values) >= 0).all()


def reporting_on(weekdays):
    """The table with each region's cases held back to the given weekdays."""
    reports = TABLE["date"].dt.day_of_week.isin(weekdays)
    batch = reports.groupby(TABLE["region"]).cumsum() - reports
    total = TABLE.groupby(["region", batch])["cases"].transform("sum")
    return TABLE.assign(cases=total.where(reports, 0))


def thinned(share):
    rng = np.random.default_rng(0)
    return TABLE.assign(cases=rng.binomial(TABLE["cases"].clip(lower=0).astype(int), share))


SHAPES = {
    "plain": (lambda: TABLE, 0.6),
    "35 signals": (lambda: EVERYTHING, 0.6),
    "three regions": (lambda: TABLE[TABLE["region"] <= "R03"], 0.65),
    "weekly": (lambda: to_weeks(TABLE), 0.5),
    "no weekends": (lambda: reporting_on(range(5)), 0.6),
    "twice a week": (lambda: reporting_on([0, 3]), 0.5),
    "small counts": (lambda: thinned(0.01), 0.75),
    "z-scores": (lambda: TABLE[KEYS].assign(z=(TABLE["cmnty_cli"] - 10) / 3), 0.75),
    "falling signal": (lambda: TABLE[KEYS].assign(well=100 - TABLE["cmnty_cli"]), 0.75),
    "patchy signal": (lambda: TABLE.assign(cmnty_cli=TABLE["cmnty_cli"].mask(DAY % 3 > 0)), 0.65),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_beats_carrying_forward_with_honest_intervals(shape):
    make, most = SHAPES[shape]
    results = backtest(make(), CUTOFFS)
    scores = summarise(results)
    assert_sound(results[results["method"] == SURVEY])
    assert scores.loc[SURVEY, "relative_mae"] < most
    assert scores.loc[SURVEY, "mae"] < scores.loc[NO_SURVEY, "mae"]
    assert 0.8 < scores.loc[SURVEY, "coverage"] < 0.98


def test_works_on_one_region_at_a_time():
    alone = [backtest(rows, CUTOFFS) for region, rows in TABLE.groupby("region") if region <= "R06"]
    scores = summarise(pd.concat(alone))
    assert scores.loc[SURVEY, "relative_mae"] < 0.7
    assert 0.8 < scores.loc[SURVEY, "coverage"] < 0.98


def test_a_useless_signal_costs_little():
    noise = np.random.default_rng(0).lognormal(size=len(TABLE))
    scores = summarise(backtest(TABLE[KEYS].assign(noise=noise), CUTOFFS))
    assert scores.loc[SURVEY, "mae"] < 1.15 * scores.loc[NO_SURVEY, "mae"]


def test_finds_the_strongest_driver():
    fitted = CaseEstimator().fit(EVERYTHING, EVERYTHING["cases"])
    assert fitted.weights_.abs().idxmax() == "cmnty_cli"


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 60), st.integers(1, 9), st.integers(0, 1000), st.booleans())
def test_only_signals_up_to_the_day_matter_after_the_cutoff(cutoff, ahead, seed, others_hidden):
    """One region stops reporting. Later counts anywhere, and later signals, are then scrambled."""
    rng, day = np.random.default_rng(seed), DAY[SMALL.index]
    stopped = (SMALL["region"] == "R02") & (day > cutoff) & (day <= cutoff + ahead)
    table = hiding(SMALL, stopped | (others_hidden & (day > cutoff)))
    changed = table.copy()
    changed.loc[day > cutoff, "cases"] = rng.normal(500, 900, (day > cutoff).sum())
    later = day > cutoff + ahead
    changed.loc[later, signal_columns(table)] = rng.normal(0, 1e3, (later.sum(), 3))
    changed = hiding(changed, stopped)[~later | (rng.random(len(day)) < 0.7)]
    newcomer = table[(table["region"] == "R01") & later].assign(region="A new one")
    changed = pd.concat([changed, newcomer.set_axis(-1 - newcomer.index)])

    before, after = (estimate_missing(t).loc[SMALL.index[stopped]] for t in (table, changed))
    np.testing.assert_allclose(after[BOUNDS], before[BOUNDS], rtol=1e-9)


def test_the_days_own_signal_does_matter():
    table = hiding(SMALL, DAY > 60)
    higher = table.assign(cmnty_cli=table["cmnty_cli"].mask(DAY == 69, table["cmnty_cli"] * 2))
    before, after = estimate_missing(table), estimate_missing(higher)
    last = before["date"] == before["date"].max()
    assert (after["estimate"] > before["estimate"])[last].all()
    pd.testing.assert_frame_equal(after[~last], before[~last])


def test_names_units_and_order_change_nothing():
    table = hiding(SMALL, DAY > 55)
    other = table.assign(cmnty_cli=table["cmnty_cli"] / 1e4, hh_fever=table["hh_fever"] * 1e6)
    other = other.assign(
        region=table["region"].str[::-1], date=table["date"] + pd.Timedelta(days=3)
    )
    other = other.rename(columns={"cmnty_cli": "x"}).sample(frac=1, random_state=0).iloc[:, ::-1]
    expected = estimate_missing(table)[BOUNDS]
    np.testing.assert_allclose(estimate_missing(other)[BOUNDS].sort_index(), expected, rtol=1e-6)


@pytest.mark.parametrize("damage", [-20, 0, 50])
def test_one_bad_last_count_barely_moves_the_estimates(damage):
    table = hiding(TABLE, DAY > 120)
    damaged = table.assign(cases=table["cases"].mask(DAY == 120, table["cases"] * damage))
    change = estimate_missing(damaged)["estimate"] / estimate_missing(table)["estimate"]
    assert 0.85 < change.median() < 1.25


@pytest.mark.parametrize(
    "rows", [DAY.between(90, 110), DAY < 20, DAY % 5 == 0], ids=["gap", "start", "scattered"]
)
def test_estimates_holes_anywhere(rows):
    estimates = estimate_missing(hiding(TABLE, rows))
    assert_sound(estimates)
    assert list(estimates.index) == list(TABLE.index[rows])
    assert nmae(TABLE["cases"][rows], estimates["estimate"]) < 35


def test_a_region_with_no_history_is_sized_by_its_population():
    simulation = simulate(20, 60, seed=2)
    table = simulation.table[[*KEYS, "cmnty_cli"]]
    new = table["region"].isin([simulation.population.idxmin(), simulation.population.idxmax()])
    sized = table.assign(people=table["region"].map(simulation.population))
    blind, informed = (estimate_missing(hiding(t, new)) for t in (table, sized))
    assert_sound(blind)
    cases = table["cases"][new]
    assert mae(cases, informed["estimate"]) < 0.7 * mae(cases, blind["estimate"])
    assert cases.between(informed["lower"], informed["upper"]).mean() > 0.8


def test_a_region_of_zeros_stays_near_zero():
    table = TABLE.assign(cases=TABLE["cases"].mask(TABLE["region"] == "R01", 0))
    zeros = estimate_missing(hiding(table, DAY > 170)).query("region == 'R01'")
    assert (zeros["lower"] == 0).all() and zeros["estimate"].max() < 0.5


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.data())
def test_any_small_table_gives_sound_estimates(data):
    days, regions = data.draw(st.integers(2, 20)), data.draw(st.integers(1, 3))
    step = data.draw(st.sampled_from(["D", "7D", "MS"]))
    keys = [pd.date_range("2021-01-01", periods=days, freq=step), list("abc")[:regions]]
    table = pd.MultiIndex.from_product(keys, names=KEYS[:2]).to_frame(index=False)
    values = st.sampled_from([np.nan, 0, 0, -3, 1, 40, 1e-9, 1e9])
    for name in ["cases", "x", "y"][: data.draw(st.integers(1, 3))]:
        drawn = data.draw(st.lists(values, min_size=len(table), max_size=len(table)))
        table[name] = np.array(drawn, float)
    table.loc[[0, len(table) - 1], "cases"] = data.draw(st.permutations([5.0, np.nan]))
    assert_sound(estimate_missing(table))


def test_follows_scikit_learn():
    train, test = split_by_date(SMALL)
    estimator = clone(CaseEstimator(["cmnty_cli"]).set_params(interval=0.5))
    with pytest.raises(NotFittedError):
        estimator.predict(test)
    fitted = pickle.loads(pickle.dumps(estimator.fit(train.drop(columns="cases"), train["cases"])))
    assert fitted.score(test, test["cases"]) > 0.5
    np.testing.assert_array_equal(fitted.predict(test.assign(cases=0)), estimator.predict(test))
    quartiles = fitted.predict_quantiles(test, [0.25, 0.75])
    np.testing.assert_allclose(fitted.predict_interval(test)[["lower", "upper"]], quartiles)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SMALL.assign(cases=np.nan), "nothing to learn"),
        (SMALL.drop(columns="region"), "no column 'region'"),
        (SMALL.astype({"date": str}), "must hold dates"),
        (pd.concat([SMALL, SMALL.head(1)]), "R01 has two rows on 2020-04-17"),
        (SMALL.assign(hh_fever=np.inf), "infinite"),
        (SMALL.assign(date=SMALL["date"].mask(SMALL.index == 0, "1920-04-17")), "limits"),
    ],
)
def test_refuses_unusable_tables(table, message):
    with pytest.raises(InputError, match=message):
        estimate_missing(table)


def test_refuses_the_counts_as_a_signal():
    with pytest.raises(InputError, match="other than date, region and cases"):
        CaseEstimator(["cases"]).fit(SMALL, SMALL["cases"])


@pytest.mark.real_data
def test_beats_the_papers_best_error():
    train, test = split_by_date(load_survey())
    assert mae(test["cases"], CaseEstimator().fit(train, train["cases"]).predict(test)) < 226.3
