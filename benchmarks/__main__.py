"""Run the benchmark, and write its table and its page. `make bench` calls this."""

import argparse
import os
import subprocess
import sys
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil
from cpuinfo import get_cpu_info

from benchmarks.jobs import JOBS
from benchmarks.measure import Bench, Row, chapter_usage
from benchmarks.page import COLUMNS, write_up
from benchmarks.timing import COMMAND, SideError
from symptomlab.errors import InputError
from symptomlab.files import replacing
from symptomlab.paths import PROJECT, cache_folder
from symptomlab.posts.saved import read_card
from symptomlab.results import FOLDER, FORMAT, load_results


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=[*JOBS, "all"], metavar="ROW", help="%(choices)s"
    )
    parser.add_argument("--model", type=Path, metavar="DIR", help="the detector to score with")
    parser.add_argument("--smoke", action="store_true", help="tiny inputs: checks that rows run")
    parser.add_argument("--full", action="store_true", help="time slow peers on the whole input")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write both files here instead")
    parser.add_argument("--cores", type=int, choices=[1, 2], default=2)
    parser.add_argument("--page", action="store_true", help="time nothing; only write the page")
    return parser.parse_args()


def hold_to(cores: int) -> str:
    """Keep this process and its children to some cores and no GPU, and describe that machine."""
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):
        process.cpu_affinity(process.cpu_affinity()[:cores])
        cores = len(process.cpu_affinity())
    else:
        cores = psutil.cpu_count() or 1
    for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
        del os.environ[name]
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return f"{get_cpu_info()['brand_raw']} ({cores} core{'s' * (cores > 1)})"


def save(results: pd.DataFrame, table: Path, page: Path) -> None:
    order = {name: place for place, name in enumerate([*JOBS, "chapter"])}
    results = results.sort_values("size", kind="stable")
    results = results.sort_values("job", key=lambda names: names.map(order), kind="stable")
    if len(results):
        with replacing(table) as draft:
            results.to_csv(draft, index=False, lineterminator="\n", float_format="%.6g")
        results = load_results(table.stem, table.parent)  # the page follows the rounded figures
    with replacing(page) as draft:
        draft.write_text(write_up(results), encoding="utf-8")


def with_rows(results: pd.DataFrame, old: pd.Series, rows: list[Row]) -> pd.DataFrame:
    kept = results[~old].to_dict("records")
    return pd.DataFrame(kept + rows, columns=COLUMNS).assign(format=FORMAT)


def main() -> int:
    arguments = parse()
    out = arguments.out or (PROJECT / "_build" / "bench-smoke" if arguments.smoke else None)
    table = (out or FOLDER) / "benchmarks.csv"
    page = (out or PROJECT / "book") / "benchmarks.md"
    results = load_results(table.stem, table.parent) if table.exists() else pd.DataFrame()
    results = results.reindex(columns=COLUMNS)
    if chapters := list(chapter_usage(PROJECT / "_build" / "executed" / "real")):
        results = with_rows(results, results["job"] == "chapter", chapters)

    hardware, failed = hold_to(arguments.cores), []
    names = list(JOBS) if "all" in (arguments.only or ["all"]) else arguments.only
    detector = (arguments.model or cache_folder("detectors") / "best").resolve()
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), detector, arguments.smoke, arguments.full)
        here = results[results["hardware"] == hardware]
        done = (
            set()
            if arguments.only or arguments.smoke
            else set(here[["job", "size"]].itertuples(False))
        )
        runs = [(name, size) for name in names for size in bench.sizes(JOBS[name])]
        waiting = [] if arguments.page else [run for run in runs if run not in done]
        if any(JOBS[name].needs_detector for name, _ in waiting):
            if not (detector.exists() or arguments.model or arguments.smoke):
                subprocess.run(
                    [COMMAND, "train", "--preset", "best", "--out", detector], check=True
                )
            read_card(detector)
        for name, size in waiting:
            job, began = JOBS[name], time.perf_counter()
            print(f"{name}, {size:,}: ", end="", flush=True)
            try:
                rows = bench.measure(job, size)
            except SideError as error:
                print(f"failed\n{error}")
                failed.append(name)
                continue
            ratios = "".join(f"{row['ratio']:.1f}x, " for row in rows if "ratio" in row)
            print(f"{ratios}took {time.perf_counter() - began:.0f} s")
            about = {"job": name, "title": job.title, "size": size, "unit": job.unit}
            about |= {"hardware": hardware, "date": date.today().isoformat()}
            others = [other for other in bench.sizes(job) if other != size]
            old = (results["job"] == name) & ~results["size"].isin(others)
            results = with_rows(results, old, [about | row for row in rows])
            save(results, table, page)
    save(results, table, page)
    print(f"Timed {len(waiting) - len(failed)} of {len(runs)} inputs, and wrote {page}")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(str(error))
