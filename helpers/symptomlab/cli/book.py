"""`symptomlab build`, `run` and `refresh`."""

import argparse
from pathlib import Path


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("build", help="execute the chapters and render _build/html")
    parser.add_argument(
        "--dataset",
        choices=["real", "practice"],
        help="default: real, or practice if it cannot be had",
    )
    parser.set_defaults(handler=_build)

    parser = commands.add_parser("run", help="rerun one chapter with your own parameters")
    parser.add_argument("notebook", metavar="NOTEBOOK", help="a path, or a chapter such as 03")
    parser.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter; write a list as a,b,c",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.ipynb")
    parser.set_defaults(handler=_run)

    parser = commands.add_parser("refresh", help="rewrite the outputs stored in notebooks/")
    parser.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="default: every chapter")
    parser.set_defaults(handler=_refresh)


def _build(arguments: argparse.Namespace) -> None:
    from symptomlab.publishing.build import build

    print(f"The book is at {build(Path(), arguments.dataset)}")


def _run(arguments: argparse.Namespace) -> None:
    from symptomlab.files import refuse_overwriting, replacing
    from symptomlab.publishing.build import find_chapter
    from symptomlab.publishing.execute import execute, read_notebook, write_notebook
    from symptomlab.publishing.parameters import parse_parameters

    path = find_chapter(arguments.notebook)
    parameters = parse_parameters(read_notebook(path), arguments.parameters)
    refuse_overwriting(arguments.out, path)
    with replacing(arguments.out) as draft:  # an unusable --out is found before the run, not after
        write_notebook(execute(path, parameters), draft)
    print(f"Wrote {arguments.out}")


def _refresh(arguments: argparse.Namespace) -> None:
    from symptomlab.publishing.build import chapters, find_chapter, refresh

    refresh([find_chapter(name) for name in arguments.notebooks] or chapters(Path()))
