"""`symptomlab record`: the long runs behind `data/results/`."""

import argparse
import os
from importlib import import_module
from pathlib import Path

from symptomlab.cli.options import add_scheduler
from symptomlab.errors import InputError

# Each has a list `EXPERIMENTS`. An experiment comes after those whose results it reads.
_MODULES = (
    "symptomlab.cases.reproduction",
    "symptomlab.cases.signal_count",
    "symptomlab.cases.evaluation",
    "symptomlab.posts.experiments",
    "symptomlab.posts.best_runs",
    "symptomlab.posts.llm.experiments",
    "symptomlab.publishing.key_figures",
)


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("record", help="do the long runs that data/results/ lacks")
    parser.add_argument("names", nargs="*", metavar="NAME", help="experiments (default: all)")
    parser.add_argument("--out", type=Path, default=Path("data/results"), help="folder of tables")
    parser.add_argument(
        "--jobs", type=int, default=min(os.cpu_count() or 1, 4), help="runs at a time"
    )
    add_scheduler(parser)
    parser.set_defaults(handler=_record)


def _record(arguments: argparse.Namespace) -> None:
    from symptomlab.results import record

    experiments = {e.name: e for module in _MODULES for e in import_module(module).EXPERIMENTS}
    if unknown := [name for name in arguments.names if name not in experiments]:
        raise InputError(
            f"There is no experiment {unknown[0]!r}. There are: {', '.join(experiments)}."
        )
    if arguments.jobs < 1:
        raise InputError("--jobs must be at least 1.")
    for name in arguments.names or experiments:
        record(experiments[name], arguments.out, arguments.jobs, scheduler=arguments.scheduler)
