"""`symptomlab train`, `detect` and `audit`."""

import argparse
import sys
from pathlib import Path

from symptomlab.posts.recipe import Recipe


def add_commands(commands: argparse._SubParsersAction) -> None:
    usual = Recipe()
    parser = commands.add_parser("train", help="train a symptom detector and save it")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--method", default="calf", metavar="NAME", help="default: calf")
    parser.add_argument(
        "--encoder",
        default=usual.encoder,
        help="a Hugging Face name or a folder (default: %(default)s)",
    )
    parser.add_argument(
        "--dataset",
        choices=["real", "practice"],
        default="real",
        help="MedWeb (default), or the project's own posts",
    )
    parser.add_argument("--epochs", type=int, default=usual.epochs, help="default: %(default)s")
    parser.add_argument(
        "--auxiliary-weight",
        type=float,
        metavar="WEIGHT",
        help="default: the one that the recorded search chose",
    )
    parser.add_argument("--seed", type=int, default=usual.seed)
    parser.set_defaults(handler=_train)

    parser = commands.add_parser(
        "detect", help="give each post in a file its symptom probabilities"
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="a table with a column `text`")
    parser.add_argument("--model", type=Path, required=True, metavar="DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="CSV")
    parser.add_argument("--text-column", metavar="NAME", help="default: text, tweet or post")
    parser.set_defaults(handler=_detect)

    parser = commands.add_parser("audit", help="a detector's flip accuracy by contrast and symptom")
    parser.add_argument("--model", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--checklist", type=Path, metavar="FILE", help="default: the test part of the project's own"
    )
    parser.set_defaults(handler=_audit)


def _train(arguments: argparse.Namespace) -> None:
    from symptomlab.datasets.posts import load_posts
    from symptomlab.posts.experiments import chosen_weight
    from symptomlab.posts.methods import METHODS, training_posts

    weight = chosen_weight() if arguments.auxiliary_weight is None else arguments.auxiliary_weight
    recipe = Recipe(
        arguments.encoder, arguments.epochs, auxiliary_weight=weight, seed=arguments.seed
    )
    posts = training_posts(arguments.method, *load_posts(arguments.dataset))

    from symptomlab.posts.detector import check_destination
    from symptomlab.posts.training import fine_tune

    check_destination(arguments.out)
    detector = fine_tune(posts, METHODS[arguments.method].objective, recipe, progress=True)
    detector.training |= {"method": arguments.method, "dataset": arguments.dataset}
    detector.save(arguments.out)
    print(f"Saved the detector to {arguments.out}")


def _detect(arguments: argparse.Namespace) -> None:
    from symptomlab.posts.detect import detect_file

    posts = detect_file(
        arguments.file,
        arguments.model,
        arguments.out,
        arguments.text_column,
        progress=sys.stderr.isatty(),
    )
    print(f"Wrote {posts:,} posts to {arguments.out}")


def _audit(arguments: argparse.Namespace) -> None:
    from symptomlab.posts import checklist as checklists

    path = arguments.checklist
    checklist = checklists.read_checklist(path) if path else checklists.load_checklist()

    from symptomlab.posts.detector import Detector

    answers = checklists.answer_checklist(Detector.load(arguments.model), checklist)
    pairs = checklists.score_pairs(checklist, answers)
    table = checklists.flip_table(pairs).rename_axis(index=None, columns=None)
    table = table.assign(mean=table.mean(axis="columns")).T.assign(mean=table.mean()).T
    table.loc["mean", "mean"] = checklists.flip_accuracy(pairs)
    print(table.to_string(float_format="{:.3f}".format, na_rep="-"))
    print(f"\nFlip accuracy: {checklists.flip_accuracy(pairs):.3f} over {len(pairs):,} pairs")
