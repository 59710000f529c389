"""Both sides of the jobs on surveys. Their answers are errors, by region or by run."""

import warnings
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.timing import Case, Outcome, command
from symptomlab.datasets.signals import SIGNALS

SEEDS = range(3)
EPOCHS = {"resnet": 25, "cnn": 100}
FOLDS, HORIZON, HISTORY = 16, 28, 112
_LONG = HISTORY + FOLDS * HORIZON


def simulated(regions: int, days: int, signals: list[str]) -> pd.DataFrame:
    """A table whose first regions are the same however many there are."""
    from symptomlab.datasets.simulate import simulate

    batches = []
    for first in range(0, regions, 50):
        batch = simulate(50, days, seed=first, glitches=False).table
        number = batch["region"].str.removeprefix("R").astype(int) + first
        batch = batch.assign(region=number.map("R{:04}".format))[number <= regions]
        batches.append(batch[["date", "region", "cases", *signals]])
    return pd.concat(batches, ignore_index=True)


def _paper_sized(regions: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    from symptomlab.cases.scoring import split_by_date

    return split_by_date(simulated(regions, 145, list(SIGNALS)))


def _by_region(rows: pd.DataFrame, estimate: np.ndarray | pd.Series) -> np.ndarray:
    return (rows["cases"] - estimate).abs().groupby(rows["region"]).mean().to_numpy()


def _epochs(name: str, case: Case) -> int:
    return 2 if case.smoke else EPOCHS[name]


def local_networks(name: str, case: Case) -> Outcome:
    import symptomlab.cases.network_trainer  # noqa: F401  (neither side's imports are timed)
    from symptomlab.cases.models import LevelModel, make_regressor

    train, test = _paper_sized(case.count)
    with Outcome() as outcome:
        regressor = make_regressor(name, "local", epochs=_epochs(name, case))
        estimate = LevelModel(regressor, "local", SIGNALS).fit(train, train["cases"]).predict(test)
    outcome.answers = _by_region(test, estimate)
    return outcome


def keras_loop(name: str, case: Case) -> Outcome:
    from symptomlab.cases.architectures import ARCHITECTURES, keras

    train, test = _paper_sized(case.count)
    estimate, ends = pd.Series(np.nan, test.index), []
    with Outcome() as outcome:
        for region, past in train.groupby("region"):
            future, epochs = test[test["region"] == region], _epochs(name, case)
            keras.utils.set_random_seed(0)
            model = ARCHITECTURES[name](len(SIGNALS))
            model.compile("adam", "mae", steps_per_execution=4)  # an epoch in one call
            model.fit(
                past[SIGNALS].to_numpy(np.float32)[:, None],
                past["cases"].to_numpy(np.float32),
                batch_size=32,
                epochs=epochs,
                validation_split=0.1,
                callbacks=[
                    keras.callbacks.EarlyStopping(patience=epochs, restore_best_weights=True)
                ],
                verbose=0,
            )
            estimates = model(future[SIGNALS].to_numpy(np.float32)[:, None])
            estimate[future.index] = estimates.numpy()[:, 0]
            ends.append(outcome.so_far())
    outcome.start_up = max(ends[0] - np.diff(ends).mean(), 0)  # what only the first region paid
    outcome.answers = _by_region(test, estimate)
    return outcome


def classical_sweep(case: Case) -> Outcome:
    from symptomlab.cases.sweep import sweep

    train, test = _paper_sized(case.count)
    with Outcome() as outcome:
        outcome.answers = sweep(train, test, levels=["local"], seeds=SEEDS)["mae"].to_numpy()
    return outcome


def classical_loop(case: Case) -> Outcome:
    from sklearn.exceptions import ConvergenceWarning

    from symptomlab.cases.models import CLASSICAL, make_regressor

    warnings.simplefilter("ignore", ConvergenceWarning)
    train, test = _paper_sized(case.count)
    errors = []
    with Outcome() as outcome:
        for name, seed in product(CLASSICAL, SEEDS):
            misses = []
            for (_, past), (_, future) in zip(
                train.groupby("region"), test.groupby("region"), strict=True
            ):
                model = make_regressor(name, seed=seed).fit(past[SIGNALS], past["cases"])
                misses.append(future["cases"] - model.predict(future[SIGNALS]))
            errors.append(pd.concat(misses).abs().mean())
    outcome.answers = np.array(errors)
    return outcome


def our_backtest(case: Case) -> Outcome:
    from symptomlab.cases.backtest import SURVEY, backtest, recent_cutoffs
    from symptomlab.cases.estimator import CaseEstimator

    table = simulated(case.count, _LONG, ["cmnty_cli"])
    with Outcome() as outcome:
        cutoffs = recent_cutoffs(table, HORIZON, FOLDS)
        results = backtest(table, cutoffs, HORIZON, {SURVEY: CaseEstimator()})
    outcome.answers = _by_region(results, results["estimate"])
    return outcome


def auto_ets(case: Case) -> Outcome:
    from joblib import cpu_count
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    table = simulated(case.count, _LONG, []).astype({"cases": float})
    names = {"id_col": "region", "time_col": "date", "target_col": "cases"}

    def replay(rows: pd.DataFrame, folds: int) -> pd.DataFrame:
        forecaster = StatsForecast([AutoETS(season_length=7)], "D", n_jobs=cpu_count())
        return forecaster.cross_validation(
            HORIZON, rows, folds, step_size=HORIZON, input_size=HISTORY, level=[90], **names
        )

    with Outcome() as first:  # one fold of two regions is nearly all start-up
        replay(table[table["region"] <= "R0002"], 1)
    with Outcome() as outcome:
        results = replay(table, FOLDS)
    outcome.start_up = min(first.seconds, outcome.seconds)
    outcome.answers = _by_region(results, results["AutoETS"].clip(lower=0))
    return outcome


def estimate_command(case: Case) -> Outcome:
    table = simulated(case.count, _LONG, ["cmnty_cli"]).round({"cmnty_cli": 4})
    hidden = table["date"] > table["date"].max() - pd.Timedelta(days=HORIZON)
    file = case.folder / "counts.csv"
    table.assign(cases=table["cases"].mask(hidden)).to_csv(file, index=False)
    return command("estimate", file, "--out", case.folder / "estimates.csv")
