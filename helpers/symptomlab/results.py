"""Recorded runs: results too slow for a chapter, kept as tables in `data/results/`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from symptomlab.errors import InputError
from symptomlab.files import replacing
from symptomlab.paths import DATA

FORMAT = 1
FOLDER = DATA / "results"


@dataclass(frozen=True)
class Experiment:
    """A table of results and the runs that fill it.

    `run(**settings)` returns the rows of one run, and `plan()` lists every run's settings, which
    are plain strings and numbers. They are stored beside the rows, and identify a finished run.
    """

    name: str
    run: Callable[..., pd.DataFrame]
    plan: Callable[[], Sequence[dict[str, Any]]]


def load_results(name: str, folder: Path = FOLDER) -> pd.DataFrame:
    """The recorded rows of an experiment, with each run's settings, hardware and seconds."""
    path = folder / f"{name}.csv"
    if not path.exists():
        raise InputError(f"{path} is missing; `symptomlab record {name}` writes it.")
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    if (table["format"] > FORMAT).any():
        raise InputError(f"{path} was written by a newer symptomlab; upgrade to read it.")
    return table


def record(experiment: Experiment, folder: Path = FOLDER, jobs: int = 1) -> None:
    """Do the runs that the experiment's table lacks, `jobs` at a time, on one core each.

    Each run is saved as it ends, so a stopped command loses only the runs in progress.
    """
    waiting = [run for run in experiment.plan() if not _is_recorded(experiment.name, run, folder)]
    with parallel_config("loky", inner_max_num_threads=1):
        # joblib runs a single job in this process, where the limit on threads would not hold.
        runs = Parallel(
            max(jobs, 2), pre_dispatch=jobs, batch_size=1, return_as="generator_unordered"
        )(delayed(_run_and_save)(experiment, settings, folder) for settings in waiting)
        for _ in tqdm(runs, desc=experiment.name, total=len(waiting), unit="run"):
            pass


def _is_recorded(name: str, settings: dict[str, Any], folder: Path) -> bool:
    if not (folder / f"{name}.csv").exists():
        return False
    recorded = load_results(name, folder).reindex(columns=list(settings))
    return bool(recorded.eq(pd.Series(settings)).all(axis="columns").any())


def _run_and_save(experiment: Experiment, settings: dict[str, Any], folder: Path) -> None:
    started, started_cpu = time.perf_counter(), time.process_time()
    scores = experiment.run(**settings)
    rows = (
        pd.DataFrame(settings, index=scores.index)
        .join(scores)
        .assign(
            seconds=round(time.perf_counter() - started, 1),
            cpu_seconds=round(time.process_time() - started_cpu, 1),
            hardware=_hardware(),
            format=FORMAT,
        )
    )
    path = folder / f"{experiment.name}.csv"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if _is_recorded(experiment.name, settings, folder):  # another command got there first
            return
        if path.exists():
            rows = pd.concat([load_results(experiment.name, folder), rows])
        with replacing(path) as draft:
            rows.to_csv(draft, index=False, lineterminator="\n")


@cache
def _hardware() -> str:
    from cpuinfo import get_cpu_info

    return f"{get_cpu_info()['brand_raw']} (one core)"
