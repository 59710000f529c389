"""`symptomlab new`, `workshop`, `fetch` and `doctor`."""

import argparse
from pathlib import Path

from symptomlab.errors import InputError


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("new", help="lay out the book in a folder, ready to build")
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.set_defaults(handler=_new)

    workshop = commands.add_parser("workshop", help="make student and instructor copies")
    workshop.add_argument("--out", type=Path, required=True, metavar="DIR")
    workshop.add_argument(
        "--bundle", action="store_true", help="add data and models for a room with no network"
    )
    workshop.set_defaults(handler=_workshop)

    fetch = commands.add_parser(
        "fetch", help="download the data and the encoders, and train the chapters' shared detectors"
    )
    fetch.set_defaults(handler=_fetch)

    doctor = commands.add_parser("doctor", help="say what this machine lacks, and how to fix it")
    doctor.set_defaults(handler=_doctor)

    for parser in (workshop, fetch, doctor):
        parser.add_argument(
            "--dataset", choices=["real", "practice"], default="real", help="default: real"
        )


def _new(arguments: argparse.Namespace) -> None:
    from symptomlab.publishing.layout import lay_out

    lay_out(arguments.folder)
    print(f"The book is in {arguments.folder}. Run `symptomlab build` there.")


def _workshop(arguments: argparse.Namespace) -> None:
    from symptomlab.publishing.layout import book_root
    from symptomlab.publishing.workshop import make_workshop

    for folder in make_workshop(
        book_root(), arguments.out, arguments.dataset, bundle=arguments.bundle
    ):
        print(f"Wrote {folder}")
    if arguments.bundle and arguments.dataset == "real":
        print("The bundle holds other people's data: see its README.md before you hand it out.")


def _fetch(arguments: argparse.Namespace) -> None:
    from symptomlab.datasets.public import fetch_all
    from symptomlab.publishing.layout import book_root
    from symptomlab.publishing.supplies import encoders, fetch_detectors, fetch_encoder

    if arguments.dataset == "real":
        fetch_all()
    for name in encoders(book_root()):
        fetch_encoder(name)
    print(
        "Everything is downloaded. Two detectors are trained next, if they are not here yet.",
        flush=True,
    )
    fetch_detectors(arguments.dataset)
    print("Done.")


def _doctor(arguments: argparse.Namespace) -> None:
    from symptomlab.publishing.doctor import examine

    faults = []
    for name, finding in examine(arguments.dataset):
        print(f"{'FIX' if finding.fix else 'ok':4}{name:12}{finding.state}", flush=True)
        if finding.fix:
            faults.append(name)
            print(f"{'':16}{finding.fix}", flush=True)
    if faults:
        raise InputError(f"not ready. To fix: {', '.join(faults)}.")
    print("Ready.")
