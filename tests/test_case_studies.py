"""Backtests, scores, forecasts, transfer, the short survey, alerts and privacy."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from symptomlab.cases import alerts
from symptomlab.cases.backtest import (
    CARRY_FORWARD,
    SURVEY,
    backtest,
    recent_cutoffs,
    summarise,
)
from symptomlab.cases.baselines import ExponentialSmoothing, FlatLine
from symptomlab.cases.estimator import CaseEstimator
from symptomlab.cases.evaluation import CUTOFFS
from symptomlab.cases.forecast import forecast, to_hub
from symptomlab.cases.intervals import HUB_LEVELS, weighted_interval_score
from symptomlab.cases.panel import report_days, to_weeks
from symptomlab.cases.privacy import private_counts, private_error, resurvey
from symptomlab.cases.reporting import Reports
from symptomlab.cases.short_survey import search_surveys, shortest_by_region, shortest_survey
from symptomlab.cases.transfer import ALONE, POOLED, transfer_errors
from symptomlab.datasets.long_survey import load_long_survey
from symptomlab.datasets.simulate import simulate
from symptomlab.errors import InputError

WIDE = simulate(8, 200, seed=5, glitches=False).table
TABLE = WIDE[["date", "region", "cases", "cmnty_cli"]]
CUTOFF = pd.Timestamp("2020-09-01")


def test_wis_matches_its_definition_by_intervals():
    # Median 10 and an 80% interval from 6 to 12; the count is 15.
    interval_score = (12 - 6) + 2 / 0.2 * (15 - 12)
    expected = (0.5 * 5 + 0.1 * interval_score) / 1.5
    assert weighted_interval_score([15], [[6, 10, 12]], [0.1, 0.5, 0.9]) == pytest.approx(expected)


def test_a_holiday_and_its_catch_up_leave_the_level_alone():
    cases = np.full((60, 1), 700.0)
    cases[50], cases[51] = 0, 1400
    assert Reports(cases).level[45:] == pytest.approx(700, rel=0.05)


def test_a_change_to_weekly_reports_is_learnt():
    cases = np.full((112, 1), 100.0)
    cases[70:] = np.where(np.arange(70, 112) % 7 == 6, 700, 0)[:, None]
    factors = Reports(cases).weekday(np.array(111), np.arange(112, 119), np.array(0))
    assert factors[6] > 6 and factors.sum() == pytest.approx(7)


@pytest.mark.parametrize("forecasting", [False, True])
def test_a_backtest_shows_a_method_nothing_that_is_hidden(forecasting):
    class Spy(BaseEstimator):
        def fit(self, X, y):
            assert X["date"].max() == CUTOFF and "cases" not in X
            return self

        def predict_quantiles(self, X, levels):
            assert "cases" not in X and X["cmnty_cli"].isna().all() == forecasting
            return pd.DataFrame(1.0, X.index, levels)

    results = backtest(TABLE, [CUTOFF], 10, {"spy": Spy()}, forecast=forecasting)
    assert len(results) == 80 and set(results["horizon"]) == set(range(1, 11))
    assert summarise(results).loc["spy", "mae"] == pytest.approx(results["cases"].mean() - 1)


def test_automatic_cutoffs_leave_history_and_a_full_horizon():
    assert (TABLE["date"].max() - recent_cutoffs(TABLE)[-1]).days == 28
    assert len(recent_cutoffs(TABLE.head(8 * 56))) == 1
    with pytest.raises(InputError, match="span 55 days"):
        recent_cutoffs(TABLE.head(8 * 55))


def test_a_flat_lines_interval_is_its_own_past_error():
    dates = pd.date_range("2021-01-01", periods=33)
    line = pd.DataFrame({"date": dates, "region": "a", "cases": 10.0 * np.arange(33)})
    fitted = FlatLine(days=1).fit(line[:30], line["cases"][:30])
    quantiles = fitted.predict_quantiles(line[30:], [0.05, 0.5, 0.95])
    assert quantiles.to_numpy().tolist() == [[280, 290, 300], [270, 290, 310], [260, 290, 320]]


def test_exponential_smoothing_runs_and_beats_a_flat_line():
    methods = {"ets": ExponentialSmoothing(log=True), CARRY_FORWARD: FlatLine()}
    scores = summarise(backtest(TABLE, [CUTOFF], 7, methods, forecast=True))
    assert scores.loc["ets", "relative_mae"] < 1


def test_forecasts_beat_a_flat_line():
    results = backtest(TABLE, recent_cutoffs(TABLE, 14), 14, forecast=True)
    assert summarise(results).loc[SURVEY, "relative_wis"] < 0.8


def test_weeks_end_on_saturday_and_are_whole():
    weeks = to_weeks(TABLE)
    first = weeks.dropna().iloc[0]
    days = TABLE.query("region == 'R01' and '2020-04-19' <= date <= '2020-04-25'")
    assert (first["date"], first["cases"]) == (pd.Timestamp("2020-04-25"), days["cases"].sum())
    assert weeks["date"].max() <= TABLE["date"].max()
    assert (report_days(TABLE), report_days(weeks)) == (1, 7)


def test_a_forecast_starts_after_the_last_signal():
    late = TABLE.assign(cases=TABLE["cases"].mask(TABLE["date"] > CUTOFF))
    forecasts = forecast(late, 3)
    assert forecasts["date"].min() == TABLE["date"].max() + pd.Timedelta(days=1)
    assert len(forecasts) == 24 and (np.diff(forecasts[list(HUB_LEVELS)]) >= 0).all()


@pytest.mark.parametrize(
    ("names", "locations"),
    [
        (["Alabama", "tx"], ["01", "48"]),
        (["GA", "Bahia"], ["GA", "Bahia"]),
        (["1", "2"], ["01", "02"]),
    ],
)
def test_hub_output(names, locations):
    table = TABLE.assign(region=TABLE["region"].map(dict(zip(["R01", "R02"], names, strict=True))))
    hub = to_hub(forecast(to_weeks(table.dropna())))
    assert " ".join(hub) == (
        "reference_date target horizon target_end_date location output_type output_type_id value"
    )
    assert set(hub["location"]) == set(locations) and len(hub) == 2 * 4 * 23
    assert ((hub["target_end_date"] - hub["reference_date"]).dt.days == 7 * hub["horizon"]).all()
    assert set(hub["target"]) == {"wk inc case"} and (hub["value"] >= 0).all()


def test_a_week_of_history_is_enough_for_a_newcomer():
    errors = transfer_errors(TABLE, ["R01", "R02", "R03"], CUTOFF, [0, 7])
    errors = errors.set_index(["history", "method"])["mae"]
    assert list(errors[0].index) == [POOLED]
    assert max(errors[7, POOLED], errors[7, ALONE]) < errors[7, CARRY_FORWARD] < errors[0, POOLED]


def test_the_short_survey_keeps_a_driver():
    tried = search_surveys(WIDE.head(8 * 130), ["asthma", "cmnty_cli", "cancer", "diabetes"], 2)
    assert shortest_survey({s: errors.mean() for s, errors in tried.items()}) == ("cmnty_cli",)
    assert set(shortest_by_region(tried)) == set(TABLE["region"])


def test_the_shortest_survey_is_within_the_tolerance():
    errors = {(): 20, ("a",): 10.4, ("b",): 10.2, ("a", "b"): 9, ("a", "b", "c"): 10}
    assert shortest_survey(errors) == ("b",)
    assert shortest_survey(errors, tolerance=0) == ("a", "b")


def test_alerts_are_scored_by_lead_and_false_days():
    dates = pd.date_range("2021-01-01", periods=128)
    hot, rise = pd.DataFrame(False, dates, ["a"]), pd.DataFrame(1.0, dates, ["a"])
    hot.iloc[80:90] = True
    rise.iloc[[20, 21, 77]] = 2.0
    curve = alerts.alert_curve(rise, hot, [1.5, 3], dates[0])
    assert curve.to_numpy().tolist() == [[1.5, 365 * 0.02, 3, 1], [3, 0, -14, 0]]


def test_an_alert_uses_no_count_that_has_not_arrived():
    changed = TABLE.assign(cases=TABLE["cases"].mask(TABLE["date"] > CUTOFF, 0))
    before, after = (alerts.estimated_rise(t, ["cmnty_cli"], delay=7) for t in (TABLE, changed))
    last = CUTOFF + pd.Timedelta(days=7)
    pd.testing.assert_frame_equal(before[:last], after[:last])
    assert not before.equals(after)


def test_private_counts_have_the_noise_that_epsilon_requires():
    # Unseeded, with a margin of over ten standard errors.
    noise = private_counts(np.zeros(4000, int), 0.1)
    assert np.abs(noise).mean() == pytest.approx(10, rel=0.2)
    with pytest.raises(InputError, match="epsilon"):
        private_counts(np.zeros(1, int), 0)


def test_the_budget_is_split_over_the_questions():
    table = TABLE.assign(cmnty_cli=50.0, other=50.0)
    noise = resurvey(table, 1000, 0.2)["other"] - resurvey(table, 1000, None)["other"]
    assert noise.abs().mean() == pytest.approx(1, rel=0.3)


def test_strong_privacy_on_a_small_sample_costs_accuracy():
    cutoffs = recent_cutoffs(TABLE, most=3)
    assert private_error(TABLE, cutoffs, 100, 0.01) > private_error(TABLE, cutoffs, 10_000, None)


@pytest.mark.real_data
def test_the_long_backtest_meets_its_targets():
    table = load_long_survey()
    assert table["region"].nunique() == 51 and table.notna().all(axis=None)
    methods = {SURVEY: CaseEstimator(), CARRY_FORWARD: FlatLine()}
    scores = summarise(backtest(table, CUTOFFS, methods=methods)).loc[SURVEY]
    assert scores["relative_mae"] <= 0.57 and 0.85 <= scores["coverage"] <= 0.95
