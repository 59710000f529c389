"""`symptomlab llm`: labelling and writing posts with a chat model."""

import argparse
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symptomlab.errors import InputError
from symptomlab.files import refuse_overwriting

if TYPE_CHECKING:
    import pandas as pd

    from symptomlab.posts.llm import Endpoint

Job = Callable[[argparse.Namespace, Callable[[str], "Endpoint"]], "pd.DataFrame"]


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("llm", help="label and write posts with a chat model")
    jobs = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    _add_job(jobs, "annotate", _annotate, "add the labels and attributes that posts lack")

    parser = _add_job(jobs, "augment", _augment, "write training posts from labelled ones")
    parser.add_argument(
        "--method", required=True, help="backtranslation, fewshot, mgenda or mcouda"
    )
    parser.add_argument("--count", type=int, default=2000, help="posts (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)

    parser = _add_job(jobs, "checklist", _checklist, "write and judge sets of contrasting posts")
    parser.add_argument(
        "--sets", type=int, default=50, help="sets to try a symptom (default: %(default)s)"
    )
    parser.add_argument("--judge", metavar="MODEL", help="at the same endpoint (default: --model)")
    parser.add_argument(
        "--minimum", type=int, default=5, help="lowest score kept, of 7 (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0)

    _add_job(jobs, "classify", _classify, "ask which symptoms each post reports")

    parser = jobs.add_parser("prompts", help="copy the prompts for editing, or show one")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--out", type=Path, metavar="DIR", help="copy every prompt here")
    what.add_argument("--show", metavar="NAME", help="print one, filled in for a sample post")
    parser.add_argument("--prompts", type=Path, metavar="DIR", help="show your edited version")
    parser.set_defaults(handler=_prompts)


def _add_job(
    jobs: argparse._SubParsersAction, name: str, job: Job, purpose: str
) -> argparse.ArgumentParser:
    # With abbreviations, `--key SECRET` would pass for `--key-variable`.
    parser = jobs.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
    parser.add_argument("file", type=Path, metavar="FILE", help="a table with a column `text`")
    parser.add_argument("--out", type=Path, required=True, metavar="CSV")
    parser.add_argument("--text-column", metavar="NAME", help="default: text, tweet or post")
    parser.add_argument("--prompts", type=Path, metavar="DIR", help="your edited prompts")
    group = parser.add_argument_group("endpoint")
    group.add_argument(
        "--endpoint",
        required=True,
        metavar="URL",
        help="where the posts are sent, such as http://localhost:11434/v1",
    )
    group.add_argument("--model", required=True, metavar="NAME")
    group.add_argument(
        "--key-variable",
        metavar="NAME",
        help="the environment variable that holds its key (default: send no key)",
    )
    group.add_argument("--concurrency", type=int, default=16, help="calls at a time (default: 16)")
    group.add_argument("--timeout", type=float, default=120, help="seconds a call (default: 120)")
    group.add_argument("--retries", type=int, default=5, help="for each call (default: 5)")
    group.add_argument(
        "--option",
        type=_option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a field of each request; null removes it, as in temperature=null",
    )
    group.add_argument("--no-cache", action="store_true", help="neither read nor store replies")
    parser.set_defaults(handler=partial(_run, job))
    return parser


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _run(job: Job, arguments: argparse.Namespace) -> None:
    from symptomlab.datasets.tables import write_table
    from symptomlab.posts.llm import Endpoint

    endpoints: list[Endpoint] = []

    def connect(model: str) -> Endpoint:
        endpoints.append(
            Endpoint(
                arguments.endpoint,
                model,
                arguments.key_variable,
                concurrency=arguments.concurrency,
                timeout=arguments.timeout,
                retries=arguments.retries,
                options=dict(arguments.option),
                cache=not arguments.no_cache,
                progress=sys.stderr.isatty(),
            )
        )
        return endpoints[-1]

    def result() -> Iterator["pd.DataFrame"]:
        # Run from inside write_table, so that an unusable --out is found before any call is made.
        with warnings.catch_warnings(record=True) as notes:
            table = job(arguments, connect)
        for note in notes:
            print(note.message, file=sys.stderr)
        yield table

    refuse_overwriting(arguments.out, arguments.file)
    try:
        write_table(result(), arguments.out)
    finally:
        for endpoint in endpoints:
            if endpoint.usage.calls or endpoint.usage.cached:
                print(f"{endpoint.model}: {endpoint.usage}", file=sys.stderr)
    print(f"Wrote {arguments.out}")


def _annotate(arguments: argparse.Namespace, connect: Callable) -> "pd.DataFrame":
    from symptomlab.posts.llm import annotate, read_posts

    posts = read_posts(arguments.file, arguments.text_column)
    return annotate(posts, connect(arguments.model), arguments.prompts)


def _augment(arguments: argparse.Namespace, connect: Callable) -> "pd.DataFrame":
    from symptomlab.posts.llm import augment, read_posts

    return augment(
        read_posts(arguments.file, arguments.text_column),
        arguments.method,
        arguments.count,
        connect(arguments.model),
        arguments.prompts,
        arguments.seed,
    )


def _checklist(arguments: argparse.Namespace, connect: Callable) -> "pd.DataFrame":
    from symptomlab.datasets.tables import write_table
    from symptomlab.posts.llm import generate_checklist, read_posts

    out = arguments.out
    scores, rejects = (out.with_stem(f"{out.stem}_{name}") for name in ("scores", "rejects"))
    for path in (scores, rejects):
        refuse_overwriting(path, arguments.file)
    made = generate_checklist(
        read_posts(arguments.file, arguments.text_column),
        arguments.sets,
        connect(arguments.model),
        connect(arguments.judge) if arguments.judge else None,
        arguments.prompts,
        arguments.minimum,
        arguments.seed,
    )
    kept, dropped = (table["new_ID"].nunique() for table in (made.checklist, made.rejects))
    if not kept:
        raise InputError(f"None of {dropped:,} sets passed. Try a lower --minimum to see them.")
    write_table(made.scores, scores)
    write_table(made.rejects, rejects)
    print(f"Kept {kept:,} sets and rejected {dropped:,}; see {scores} and {rejects}")
    return made.checklist


def _classify(arguments: argparse.Namespace, connect: Callable) -> "pd.DataFrame":
    from symptomlab.posts.llm.labelling import classify_file

    return classify_file(
        arguments.file, connect(arguments.model), arguments.prompts, arguments.text_column
    )


def _prompts(arguments: argparse.Namespace) -> None:
    from symptomlab.posts.llm import copy_prompts, preview_prompt

    if arguments.out:
        copy_prompts(arguments.out)
        print(f"Wrote the prompts to {arguments.out}; edit them, then pass that to --prompts.")
    else:
        print(preview_prompt(arguments.show, prompts=arguments.prompts))
