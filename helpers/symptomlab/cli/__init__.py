"""The `symptomlab` command.

Each module here adds its subcommands, and imports the rest of the package only when one runs, so
that `--help` is quick.
"""

import argparse
import sys
from collections.abc import Sequence

from symptomlab.cli import book, cases, llm, posts, record, signal, workshop
from symptomlab.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="symptomlab", description="Tools of the book From Symptoms to Signals."
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in (book, workshop, cases, posts, signal, llm, record):
        module.add_commands(commands)
    arguments = parser.parse_args(argv)
    try:
        arguments.handler(arguments)
    except (InputError, OSError) as error:
        print(f"symptomlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("symptomlab: stopped.", file=sys.stderr)
        return 130
    return 0
