"""Recorded runs: results too slow for a chapter, kept as tables in `data/results/`."""

import io
import os
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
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
from symptomlab.parallel import cluster, end_with, on_cluster
from symptomlab.paths import DATA

FORMAT = 1
FOLDER = DATA / "results"
# Runs seed global generators and read the process's clock, so two must never share a process.
_ONE_AT_A_TIME = threading.Lock()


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


def record(
    experiment: Experiment, folder: Path = FOLDER, jobs: int = 1, *, scheduler: str | None = None
) -> None:
    """Do the runs that the experiment's table lacks, on one core each.

    They run `jobs` at a time on this machine, or on every worker of the Dask `scheduler`.
    Each is saved here as it ends, so a stopped command loses only the runs in progress.
    """
    path, plan = folder / f"{experiment.name}.csv", experiment.plan()
    recorded = _read_cells(path)
    waiting = [settings for settings in plan if not _rows_of(settings, recorded).any()]
    errors: list[Exception] = []
    with cluster(scheduler), _workers(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # if stopped
        # joblib runs a single job in this process, where the limit on threads would not hold.
        local = None if on_cluster() else path.resolve()
        outcomes = Parallel(
            max(jobs, 2),
            pre_dispatch="2 * n_jobs" if on_cluster() else jobs,
            batch_size=1,
            return_as="generator_unordered",
        )(delayed(_attempt)(experiment.run, settings, local) for settings in waiting if not errors)
        try:
            for settings, rows in tqdm(outcomes, experiment.name, len(waiting), unit="run"):
                if isinstance(rows, Exception):
                    errors.append(rows)
                    tqdm.write(f"{settings} failed. Finishing the runs in progress.", sys.stderr)
                else:
                    _save(path, settings, rows)
        except BrokenExecutor:
            raise InputError(
                f"A run of {experiment.name} was killed, perhaps for lack of memory. "
                "The finished runs are saved; try again with fewer --jobs."
            ) from None
        finally:
            outcomes.close()
    if errors:
        raise errors[0]
    if waiting:
        _put_in_order(path, plan)


def _workers() -> AbstractContextManager:
    if on_cluster():
        return nullcontext()
    return parallel_config(
        "loky", inner_max_num_threads=1, initializer=end_with, initargs=(os.getpid(),)
    )


def _attempt(
    run: Callable[..., pd.DataFrame], settings: dict[str, Any], local: Path | None
) -> tuple[dict[str, Any], pd.DataFrame | Exception]:
    """A run's rows, or its error: joblib would raise that ahead of runs that are not yet saved."""
    with _ONE_AT_A_TIME:
        started, started_cpu = time.perf_counter(), time.process_time()
        try:
            scores = run(**settings)
        except Exception as error:
            if not isinstance(error, InputError):
                error.add_note(traceback.format_exc())
            return settings, error
        costs = {
            "seconds": round(time.perf_counter() - started, 1),
            "cpu_seconds": round(time.process_time() - started_cpu, 1),
        }
    rows = pd.DataFrame(settings, index=scores.index).join(scores)
    rows = rows.assign(**costs, hardware=_hardware(), format=FORMAT)
    if local:  # if a worker here is killed, joblib drops the rows still on their way to the caller
        with suppress(InputError, OSError):  # the caller tries again, and reports the failure
            _save(local, settings, rows)
    return settings, rows


def _read_cells(path: Path) -> pd.DataFrame:
    """The table as text, so that rewriting it changes no earlier row."""
    if not path.exists():
        return pd.DataFrame()
    load_results(path.stem, path.parent)  # refuses a newer format
    return pd.read_csv(path, dtype="str", na_filter=False)


def _rows_of(settings: dict[str, Any], cells: pd.DataFrame) -> pd.Series:
    same = pd.Series(True, cells.index)
    for name, value in settings.items():
        if name not in cells:
            return same & False
        is_number = not isinstance(value, str | bool)  # 1 may have been written as 1.0
        same &= cells[name].map(_number).eq(value) if is_number else cells[name].eq(str(value))
    return same


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def _save(path: Path, settings: dict[str, Any], rows: pd.DataFrame) -> None:
    cells = pd.read_csv(io.StringIO(rows.to_csv(index=False)), dtype="str", na_filter=False)
    with FileLock(path.with_suffix(".lock")):
        recorded = _read_cells(path)
        if not _rows_of(settings, recorded).any():  # or another command got there first
            _write(pd.concat([recorded, cells]), path)


def _put_in_order(path: Path, plan: Sequence[dict[str, Any]]) -> None:
    """Sort the rows as planned, so that the table does not depend on which run ended first."""
    with FileLock(path.with_suffix(".lock")):
        cells = _read_cells(path)
        places = pd.Series(-1, cells.index)
        for place, settings in enumerate(plan):
            places[_rows_of(settings, cells)] = place
        _write(cells.loc[places.sort_values(kind="stable").index], path)


def _write(cells: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        cells.to_csv(draft, index=False, lineterminator="\n")


@cache
def _hardware() -> str:
    from cpuinfo import get_cpu_info

    return f"{get_cpu_info()['brand_raw']} (one core)"
