"""Options that several commands share."""

import argparse


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="send the work and its data to this Dask scheduler, such as tcp://127.0.0.1:8786",
    )


def add_full_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--full-precision", action="store_true", help="do not use the detector's quicker 8-bit copy"
    )


def names(text: str) -> list[str]:
    """The names in a list such as `a, b`."""
    return [name.strip() for name in text.split(",") if name.strip()]
