"""CPU time and peak memory of `estimate` and `detect` as their input grows. For Linux and macOS.

    python benchmarks/scale.py [estimate] [detect] [long] [--model DIR]

`estimate` gets simulated regions of 1,000 days with one signal, and estimates the last 28 days.
`detect` gets distinct posts of 8 to 24 random words, and `long` posts of nearly 100,000 characters.
The default detector is the tests' tiny one, so the figures show the cost of all but the network.
"""

import argparse
import os
import random
import subprocess
import sys
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

COMMAND = Path(sys.executable).with_name("symptomlab")
TINY = Path(__file__).resolve().parents[1] / "tests/fixtures/detector-format-2"
WORDS = ["i", "have", "a", "cough", "fever", "cold", "headache", "today", "not", "again"]


def write_regions(path: Path, regions: int) -> None:
    import pandas as pd

    from symptomlab.datasets.signals import SIGNALS
    from symptomlab.datasets.simulate import simulate

    for first in range(0, regions, 100):  # the simulator holds all 35 signals at once
        table = simulate(100, 1000, seed=first).table[["date", "region", "cases", SIGNALS[0]]]
        hidden = table["date"] > table["date"].max() - pd.Timedelta(days=28)
        table = table.assign(
            region=table["region"] + f"-{first}", cases=table["cases"].mask(hidden)
        )
        table.round({SIGNALS[0]: 4}).to_csv(path, mode="a", header=not first, index=False)


def write_posts(path: Path, posts: int, words: tuple[int, int] = (8, 24)) -> None:
    rng = random.Random(0)
    with path.open("w") as file:
        file.write("id,text\n")
        for number in range(posts):
            file.write(f"{number},{' '.join(rng.choices(WORDS, k=rng.randint(*words)))} {number}\n")


def write_long_posts(path: Path, posts: int) -> None:
    write_posts(path, posts, (18_000, 18_000))


def measure(
    write: Callable[[Path, int], None], size: int, command: list[str]
) -> tuple[float, float]:
    """CPU seconds and peak MB of the command, on a file of that size."""
    with TemporaryDirectory() as folder:
        # A child starts with its parent's peak, so this process stays small.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write, (Path(folder, "in.csv"), size))
        arguments = [COMMAND, *command, "in.csv", "--out", "out.csv"]
        child = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"symptomlab {command[0]} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("jobs", nargs="*", help="estimate, detect or long (default: all)")
    parser.add_argument("--model", type=Path, default=TINY)
    arguments = parser.parse_args()
    detect = ["detect", "--model", str(arguments.model.resolve())]
    jobs = {
        "estimate": (write_regions, [300, 1000, 3000], "regions", ["estimate"]),
        "detect": (write_posts, [10_000, 100_000, 1_000_000], "posts", detect),
        "long": (write_long_posts, [30, 300], "long posts", detect),
    }
    if set(arguments.jobs) - set(jobs):
        parser.error(f"the jobs are {', '.join(jobs)}")
    print("| Command | Input | CPU seconds | Peak memory (MB) |\n|---|---|---|---|")
    for job in arguments.jobs or jobs:
        write, sizes, unit, command = jobs[job]
        for size in sizes:
            seconds, memory = measure(write, size, command)
            print(
                f"| `{command[0]}` | {size:,} {unit} | {seconds:.1f} | {memory:,.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
