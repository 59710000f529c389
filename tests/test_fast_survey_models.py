"""The quick forms of the survey models give the answers of the plain ones."""

import numpy as np
import pytest

from symptomlab.cases import sweep as sweeping
from symptomlab.cases.models import CLASSICAL, LevelModel, make_regressor
from symptomlab.cases.networks import NetworkRegressor, shuffled_batches
from symptomlab.cases.reproduction import estimate_test_rows
from symptomlab.cases.scoring import mae, split_by_date
from symptomlab.cases.sweep import sweep
from symptomlab.datasets.signals import SIGNALS
from symptomlab.datasets.simulate import simulate
from symptomlab.datasets.survey import load_survey
from symptomlab.errors import InputError
from symptomlab.results import load_results


@pytest.fixture(scope="module")
def small():
    return split_by_date(simulate(2, 100).table)


@pytest.mark.parametrize(("architecture", "epochs"), [("cnn", 3), ("resnet", 2)])
def test_the_compiled_loop_trains_as_keras_does(architecture, epochs):
    from symptomlab.cases.architectures import ARCHITECTURES, keras
    from symptomlab.cases.network_trainer import shared_trainer

    x = np.random.default_rng(0).normal(size=(80, 35)).astype(np.float32)
    y = 10 + 3 * x[:, 0]
    ours = NetworkRegressor(architecture, epochs, random_state=5).fit(x, y, watch=x[:20])

    rng, model = np.random.default_rng(5), ARCHITECTURES[architecture](35)
    learnt, tracked = shared_trainer(architecture, 35).fresh_weights(rng)
    variables = model.trainable_variables + model.non_trainable_variables
    for variable, value in zip(variables, learnt + tracked, strict=True):
        variable.assign(value)
    # Uncompiled, the same seed would drop other units.
    model.compile(keras.optimizers.Adam(), "mae", jit_compile=True)
    for epoch, batches in enumerate(shuffled_batches(np.arange(72), epochs, 32, rng)):
        rows = batches.ravel()
        model.fit(x[rows, None], y[rows], batch_size=32, shuffle=False, verbose=0)
        estimate = model(x[:, None]).numpy()[:, 0]
        assert ours.watched_[epoch] == pytest.approx(estimate[:20], abs=5e-4)
        assert ours.validation_error_[epoch] == pytest.approx(mae(y[72:], estimate[72:]), abs=5e-4)


@pytest.mark.real_data
def test_a_recorded_network_can_be_repeated():
    # Only the CNN: over a whole run, a ResNet magnifies the rounding of another processor.
    train, test = (rows[rows["region"].isin(["OH", "TX"])] for rows in split_by_date(load_survey()))
    model = LevelModel(make_regressor("cnn", "local"), "local", SIGNALS)
    errors = (test["cases"] - estimate_test_rows(model, train, test)).abs().groupby(test["region"])
    recorded = load_results("survey_networks").query(
        "model == 'cnn' and level == 'local' and seed == 0 and checkpoint == 'validation'"
    )
    expected = recorded.set_index("region").loc[["OH", "TX"], "mae"]
    assert list(errors.mean()) == pytest.approx(list(expected), rel=0.01)


def test_regions_trained_at_once_are_as_if_trained_alone(small, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    train, test = small
    model = LevelModel(make_regressor("resnet", "local", epochs=30), "local", SIGNALS)
    together = estimate_test_rows(model, train, test)
    for region, rows in test.groupby("region").indices.items():
        alone = estimate_test_rows(model, train[train["region"] == region], test.iloc[rows])
        assert np.array_equal(together[rows], alone)


def test_without_validation_the_last_epoch_is_kept(small):
    x, y = small[0][SIGNALS][:80], small[0]["cases"][:80]
    network = NetworkRegressor("cnn", epochs=27, validation_share=0).fit(x, y, watch=x[:5])
    assert (network.epoch_, network.validation_error_) == (26, [])
    assert network.watched_.shape == (27, 5)
    assert network.predict(x[:5]) == pytest.approx(network.watched_[-1], rel=1e-4)


def test_a_sweep_scores_as_the_plain_loop_does(small):
    train, test = small
    scores = sweep(train, test, seeds=[3, 4], signals=SIGNALS[:4], jobs=2)
    assert len(scores.drop_duplicates(["model", "level", "seed"])) == len(CLASSICAL) * 2 * 2
    for run in scores.itertuples():
        model = LevelModel(make_regressor(run.model, run.level, run.seed), run.level, SIGNALS[:4])
        assert run.mae == pytest.approx(mae(test["cases"], estimate_test_rows(model, train, test)))


def test_a_sweep_fits_a_deterministic_model_once(small, monkeypatch):
    made = []
    monkeypatch.setattr(
        sweeping, "make_regressor", lambda name, seed: made.append(name) or make_regressor(name)
    )
    assert len(sweep(*small, ["linear", "tree"], ["global"], range(3), jobs=1)) == 6
    assert sorted(made) == ["linear", "tree", "tree", "tree"]


def test_a_sweep_refuses_what_it_cannot_run(small):
    train, test = small
    with pytest.raises(InputError, match="'cnn'"):
        sweep(train, test, ["cnn"])
    with pytest.raises(InputError, match="Atlantis"):
        sweep(train, test.assign(region="Atlantis"))
    with pytest.raises(InputError, match="at least one"):
        sweep(train, test, seeds=[])
