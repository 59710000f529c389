"""Time the estimator on simulated tables, through the Python call and through the command.

    python benchmarks/estimate.py [REGIONSxDAYSxSIGNALS ...]

The last 28 days of each table are estimated. The command's time includes starting Python, and
reading and writing CSV.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from symptomlab.cases.estimator import estimate_missing
from symptomlab.datasets.signals import SIGNALS
from symptomlab.datasets.simulate import simulate

SIZES = ["5x100x1", "50x550x1", "50x550x35", "300x1000x1", "900x1000x1"]
COMMAND = Path(sys.executable).with_name("symptomlab")


def make_table(regions: int, days: int, signals: int) -> pd.DataFrame:
    # Made in batches, because the simulator holds all 35 signals at once.
    batches = []
    for first in range(0, regions, 100):
        batch = simulate(min(100, regions - first), days, seed=first).table
        batch["region"] += f"-{first}"
        batches.append(batch[["date", "region", "cases", *SIGNALS[:signals]]])
    table = pd.concat(batches, ignore_index=True)
    hidden = table["date"] > table["date"].max() - pd.Timedelta(days=28)
    return table.assign(cases=table["cases"].mask(hidden))


def timed(task: Callable[[], object]) -> str:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    task()
    return f"{time.perf_counter() - wall:6.2f} s ({sum(os.times()[:4]) - cpu:6.2f} s CPU)"


def main() -> None:
    for size in sys.argv[1:] or SIZES:
        table = make_table(*map(int, size.split("x")))
        call = timed(partial(estimate_missing, table))
        with TemporaryDirectory() as folder:
            table.round(dict.fromkeys(SIGNALS, 4)).to_csv(Path(folder) / "in.csv", index=False)
            arguments = [COMMAND, "estimate", "in.csv", "--out", "out.csv"]
            run = partial(subprocess.run, arguments, cwd=folder, check=True, capture_output=True)
            print(f"{size:>12}  call {call}  command {timed(run)}", flush=True)


if __name__ == "__main__":
    main()
