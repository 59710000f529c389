"""Options that several commands share."""

import argparse


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="send the work and its data to this Dask scheduler, such as tcp://127.0.0.1:8786",
    )
