"""`symptomlab signal`."""

import argparse
import sys
from pathlib import Path

from symptomlab.cli.options import add_full_precision, names

_OPTIONS = (
    "model cases labels text_column date_column region_column date_order timezone "
    "cases_column cumulative new_counts decimal"
)


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("signal", help="turn dated posts into a table for `estimate`")
    parser.add_argument("file", type=Path, metavar="FILE", help="posts, with dates and regions")
    parser.add_argument("--out", type=Path, required=True, metavar="CSV")
    parser.add_argument(
        "--model", type=Path, metavar="DIR", help="a detector, unless `detect` has scored FILE"
    )
    add_full_precision(parser)
    parser.add_argument(
        "--labels",
        type=names,
        metavar="A,B",
        help="the only labels to count (default: all)",
    )
    group = parser.add_argument_group("reading FILE")
    for role in ("text", "date", "region"):
        group.add_argument(f"--{role}-column", metavar="NAME", help="if it is not found by itself")
    group.add_argument("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read 03/04/2020")
    group.add_argument(
        "--timezone", metavar="ZONE", help="count by the days of this zone, such as Asia/Tokyo"
    )
    group = parser.add_argument_group("joining case counts")
    group.add_argument("--cases", type=Path, metavar="FILE", help="take the counts from this file")
    group.add_argument("--cases-column", metavar="NAME", help="if it is not found by itself")
    group.add_argument("--cumulative", action="store_true", help="the counts are running totals")
    group.add_argument("--new-counts", action="store_true", help="they are not, however they look")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    parser.set_defaults(handler=_signal)


def _signal(arguments: argparse.Namespace) -> None:
    from symptomlab.posts.signals import post_signals

    table = post_signals(
        arguments.file,
        arguments.out,
        int8=not arguments.full_precision,
        progress=sys.stderr.isatty(),
        **{name: getattr(arguments, name) for name in _OPTIONS.split()},
    )
    print(
        f"Counted {table.attrs['posts']:,} posts in {table['region'].nunique():,} region(s). Wrote "
        f"{len(table):,} rows, from {table['date'].min():%Y-%m-%d} to "
        f"{table['date'].max():%Y-%m-%d}, to {arguments.out}"
    )
