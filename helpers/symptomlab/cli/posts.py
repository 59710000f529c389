"""`symptomlab train`, `detect` and `audit`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from symptomlab.cli.options import add_full_precision, add_scheduler, names
from symptomlab.errors import InputError
from symptomlab.files import refuse_overwriting, replacing
from symptomlab.posts.recipe import Recipe

if TYPE_CHECKING:
    from symptomlab.posts.reading import Labelled
    from symptomlab.posts.scoring import Classifier

_TEXT_COLUMN = "the column of posts (default: text, tweet or post)"


def add_commands(commands: argparse._SubParsersAction) -> None:
    usual = Recipe()
    parser = commands.add_parser("train", help="train a symptom detector and save it")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    way = parser.add_mutually_exclusive_group()
    way.add_argument(
        "--preset", choices=["best"], help="the strongest detector; takes about half an hour"
    )
    way.add_argument(
        "--method", metavar="NAME", help="default: calf; with --data, your posts alone"
    )
    parser.add_argument(
        "--encoder",
        default=usual.encoder,
        help="a Hugging Face name or a folder (default: %(default)s)",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--dataset",
        choices=["real", "practice"],
        default="real",
        help="MedWeb (default), or the project's own posts",
    )
    source.add_argument("--data", type=Path, metavar="FILE", help="labelled posts of your own")
    parser.add_argument(
        "--labels", type=names, metavar="A,B", help="default: FILE's yes-or-no columns"
    )
    parser.add_argument(
        "--concepts",
        type=names,
        metavar="A,B",
        help="FILE's columns of attributes (default: any of the book's four)",
    )
    parser.add_argument("--text-column", metavar="NAME", help=_TEXT_COLUMN)
    parser.add_argument("--epochs", type=int, help=f"default: {usual.epochs}, or the preset's")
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
    parser.add_argument("--text-column", metavar="NAME", help=_TEXT_COLUMN)
    add_full_precision(parser)
    add_scheduler(parser)
    parser.set_defaults(handler=_detect)

    parser = commands.add_parser("audit", help="a detector's flip accuracy by contrast and symptom")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--model", type=Path, metavar="DIR")
    subject.add_argument(
        "--predictions", type=Path, metavar="FILE", help="another system's answers"
    )
    subject.add_argument(
        "--export", type=Path, metavar="CSV", help="write the texts for another system to answer"
    )
    questions = parser.add_mutually_exclusive_group()
    questions.add_argument(
        "--checklist", type=Path, metavar="FILE", help="default: the test part of the project's own"
    )
    questions.add_argument(
        "--wider", action="store_true", help="negation, figures of speech, typos and more"
    )
    add_full_precision(parser)
    parser.add_argument("--report", type=Path, metavar="HTML", help="a page of the failing pairs")
    parser.set_defaults(handler=_audit)


def _train(arguments: argparse.Namespace) -> None:
    from symptomlab.posts.best import BEST_RECIPE
    from symptomlab.posts.experiments import chosen_weight
    from symptomlab.posts.methods import METHODS
    from symptomlab.posts.saved import check_destination

    usual = BEST_RECIPE if arguments.preset else Recipe(auxiliary_weight=chosen_weight())
    given = {
        name: getattr(arguments, name) for name in ("encoder", "epochs", "auxiliary_weight", "seed")
    }
    recipe = replace(usual, **{name: value for name, value in given.items() if value is not None})
    method, data = _own_posts(arguments) if arguments.data else _books_posts(arguments)
    check_destination(arguments.out)

    from symptomlab.posts.training import fine_tune, saver

    print(f"Training {method} on {len(data.posts):,} posts, for {', '.join(data.labels)}.")
    dataset = arguments.data.name if arguments.data else arguments.dataset
    fine_tune(
        data.posts,
        "multitask" if arguments.preset else METHODS[method].objective,
        recipe,
        labels=data.labels,
        concepts=data.concepts,
        progress=True,
        finish=saver(arguments.out, data.posts, method=method, dataset=dataset),
    )
    print(f"Saved the detector to {arguments.out}")


def _books_posts(arguments: argparse.Namespace) -> tuple[str, "Labelled"]:
    from symptomlab.datasets.posts import load_posts
    from symptomlab.posts.best import BEST_MIXTURE
    from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
    from symptomlab.posts.methods import training_posts
    from symptomlab.posts.reading import Labelled

    if arguments.labels or arguments.concepts or arguments.text_column:
        raise InputError("--labels, --concepts and --text-column describe the file in --data.")
    method = arguments.preset or arguments.method or "calf"
    train, test = load_posts(arguments.dataset)
    best = arguments.preset and BEST_MIXTURE
    posts = best.posts(train, test, arguments.seed) if best else training_posts(method, train, test)
    return method, Labelled(posts, list(SYMPTOMS), list(CONCEPTS))


def _own_posts(arguments: argparse.Namespace) -> tuple[str, "Labelled"]:
    from symptomlab.posts.best import BEST_MIXTURE
    from symptomlab.posts.methods import trained_method, training_posts
    from symptomlab.posts.reading import Labelled, read_labelled

    own = read_labelled(arguments.data, arguments.labels, arguments.concepts, arguments.text_column)
    if arguments.preset:
        _refuse_unlabelled(own.labels + own.concepts, "The preset", "--preset")
        posts = BEST_MIXTURE.posts(own.posts, own.posts[:0], arguments.seed)
        return arguments.preset, replace(own, posts=posts)
    name = arguments.method or ("multitask" if own.concepts else "baseline")
    method = trained_method(name)
    learnt = own.labels if method.objective == "symptoms" else own.labels + own.concepts
    if method.objective != "symptoms" and not own.concepts:
        raise InputError(
            f"{name} learns attributes, and {arguments.data} has none. Name them with --concepts, "
            "or add them with `symptomlab llm annotate`."
        )
    if method.extra:
        _refuse_unlabelled(learnt, name, "--method")
    return name, Labelled(training_posts(name, own.posts, own.posts[:0]), own.labels, own.concepts)


def _refuse_unlabelled(learnt: list[str], adder: str, option: str) -> None:
    from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS

    if unknown := [column for column in learnt if column not in SYMPTOMS | CONCEPTS]:
        raise InputError(
            f"{adder} adds the project's posts, which are not labelled for {unknown[0]}. "
            f"Leave out {option} to train on your posts alone."
        )


def _detect(arguments: argparse.Namespace) -> None:
    from symptomlab.posts.detect import detect_file

    posts = detect_file(
        arguments.file,
        arguments.model,
        arguments.out,
        arguments.text_column,
        int8=not arguments.full_precision,
        progress=sys.stderr.isatty(),
        scheduler=arguments.scheduler,
    )
    print(f"Wrote {posts:,} posts to {arguments.out}")


def _audit(arguments: argparse.Namespace) -> None:
    from symptomlab.datasets.tables import write_table
    from symptomlab.posts import checklist as checklists
    from symptomlab.posts.audit import render_report, summary
    from symptomlab.posts.saved import read_card

    path = arguments.checklist
    if path:
        labels = read_card(arguments.model)["labels"] if arguments.model else []
        checklist = checklists.read_checklist(path, labels)
    else:
        checklist = (
            checklists.load_wider_checklist() if arguments.wider else checklists.load_checklist()
        )
    for output in filter(None, (arguments.export, arguments.report)):
        refuse_overwriting(output, path, arguments.predictions)
    if arguments.export:
        write_table(checklist[["text"]], arguments.export)
        print(f"Wrote {len(checklist):,} texts to {arguments.export}")
        return
    answers = checklists.answer_checklist(_audited(arguments), checklist)
    pairs = checklists.score_pairs(checklist, answers)
    print(summary(pairs).to_string(float_format="{:.3f}".format, na_rep="-"))
    print(f"\nFlip accuracy: {checklists.flip_accuracy(pairs):.3f} over {len(pairs):,} pairs")
    for edit, share in checklists.steadiness(checklist, answers).items():
        print(f"Answers unchanged by {edit}: {share:.3f}")
    if arguments.report:
        name = (arguments.model or arguments.predictions).resolve().name
        against = path.name if path else "the project's model-written checklist"
        with replacing(arguments.report) as draft:
            draft.write_text(
                render_report(checklist, pairs, f"{name} on {against}"), encoding="utf-8"
            )


def _audited(arguments: argparse.Namespace) -> "Classifier":
    from symptomlab.posts.audit import StoredPredictions
    from symptomlab.posts.int8 import open_detector

    if arguments.predictions:
        return StoredPredictions(arguments.predictions)
    return open_detector(arguments.model, not arguments.full_precision)
