import pickle

import numpy as np
import pandas as pd
import pytest

from symptomlab.cases.models import CarryForward, LevelModel, make_regressor
from symptomlab.cases.networks import NetworkRegressor
from symptomlab.cases.ranking import f_scores, importances, ranks, resample_weeks
from symptomlab.cases.reproduction import estimate_test_rows, estimates_by_checkpoint
from symptomlab.cases.scoring import mae, nmae, seed_margin, split_by_date
from symptomlab.datasets.papers import paper_table
from symptomlab.datasets.signals import SIGNALS
from symptomlab.datasets.simulate import simulate
from symptomlab.datasets.survey import load_survey
from symptomlab.errors import InputError
from symptomlab.results import load_results


@pytest.fixture(scope="module")
def small():
    return split_by_date(simulate(2, 100).table)


@pytest.mark.real_data
@pytest.mark.parametrize(("level", "published"), [("global", 826.05), ("local", 381.51)])
def test_linear_regression_gives_the_papers_error(level, published):
    train, test = split_by_date(load_survey())
    estimate = estimate_test_rows(LevelModel(make_regressor("linear"), level, SIGNALS), train, test)
    assert round(mae(test["cases"], estimate), 2) == published


@pytest.mark.real_data
def test_a_recorded_run_can_be_repeated():
    train, test = split_by_date(load_survey())
    estimate = estimate_test_rows(
        LevelModel(make_regressor("tree", seed=7), "local", SIGNALS), train, test
    )
    recorded = load_results("survey_classical").query(
        "model == 'tree' and level == 'local' and seed == 7"
    )
    assert mae(test["cases"], estimate) == pytest.approx(recorded["mae"].item(), abs=0.01)


def test_the_record_covers_the_papers_tables():
    classical = load_results("survey_classical").groupby(["model", "level"])["mae"]
    networks = load_results("survey_networks").query("region == 'all' and checkpoint == 'all_test'")
    networks = networks.groupby(["model", "level"])["mae"]
    assert list(classical.size()) == [20] * 10
    assert list(networks.size()) == [3] * 4
    ratio = (
        pd.concat([classical.mean(), networks.mean()])
        / paper_table("survey_models").set_index(["model", "level"])["mae"]
    )
    assert ratio.drop("cnn", level="model").between(0.9, 1.1).all()


def test_scores():
    assert mae([10, 30], [14, 28]) == 3
    assert nmae([10, 30], [14, 28]) == 15
    assert seed_margin(pd.Series([1.0, 2.0, 3.0])) == pytest.approx(4.303 / 3**0.5, rel=1e-3)


def test_the_split_is_in_time_whatever_the_order(small):
    train, test = split_by_date(pd.concat(small).sample(frac=1, random_state=0), 0.7)
    assert train["date"].max() <= test["date"].min()
    assert len(train) == int(0.7 * (len(train) + len(test)))


def test_a_local_model_knows_only_its_region(small):
    train, test = small
    model = LevelModel(make_regressor("linear"), "local", SIGNALS[:3])
    own = (test["region"] == "R01").to_numpy()
    before = estimate_test_rows(model, train, test)
    after = estimate_test_rows(
        model, train.assign(cases=train["cases"].where(train["region"] == "R01", 0)), test
    )
    assert np.array_equal(before[own], after[own])
    assert not after[~own].any()
    with pytest.raises(InputError, match="Atlantis"):
        model.predict(test.assign(region="Atlantis"))


def test_carry_forward_takes_the_last_known_week():
    table = pd.DataFrame({"date": pd.date_range("2021-01-01", periods=12), "region": "A"})
    cases = pd.Series([*range(10), np.nan, np.nan])
    assert CarryForward().fit(table[::-1], cases[::-1]).predict(table[:1]) == [6]


def test_rankings_find_a_planted_signal(small):
    rows = small[0].assign(cases=100 * small[0]["asthma"])
    assert f_scores(rows, SIGNALS).index[0] == "asthma"
    assert ranks(importances, [rows], SIGNALS).loc[0, "asthma"] == 1


def test_weeks_are_resampled_whole(small):
    rows = small[0]
    drawn = (
        resample_weeks(rows, np.random.default_rng(0))
        .index.value_counts()
        .reindex(rows.index, fill_value=0)
    )
    assert (drawn.groupby(rows["date"].dt.to_period("W")).nunique() == 1).all()
    assert drawn.max() > 1


def test_a_network_learns_and_keeps_its_best_validation_epoch():
    x = np.random.default_rng(0).normal(size=(400, 35))
    y = 10 + 3 * x[:, 0]
    network = NetworkRegressor("cnn", epochs=120).fit(x, y)
    assert mae(y[360:], network.predict(x[360:])) == pytest.approx(min(network.validation_error_))
    assert min(network.validation_error_) < 0.6 * mae(y, y.mean())


def test_networks_that_share_a_trainer_stay_apart(small):
    x, y = small[0][SIGNALS], small[0]["cases"]
    first = NetworkRegressor("resnet", epochs=2).fit(x, y)
    expected = first.predict(x)
    other = NetworkRegressor("resnet", epochs=2, random_state=1).fit(x, y)
    assert not np.allclose(other.predict(x), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(first)).predict(x), expected)
    assert np.array_equal(NetworkRegressor("resnet", epochs=2).fit(x, y).predict(x), expected)


def test_only_the_peeking_rules_depend_on_the_test_answers(small):
    train, test = small
    model = LevelModel(make_regressor("resnet", "local", epochs=8), "local", SIGNALS)
    high, low = (estimates_by_checkpoint(model, train, test.assign(cases=c)) for c in (1e6, -1e6))
    assert high[["validation", "all_last"]].equals(low[["validation", "all_last"]])
    assert (high[["test", "all_test"]].mean() > low[["test", "all_test"]].mean()).all()
    assert np.allclose(high["validation"], estimate_test_rows(model, train, test))
