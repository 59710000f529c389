"""Rendering executed chapters and the book's other pages to a site."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import yaml
from nbformat import NotebookNode

from symptomlab.errors import InputError
from symptomlab.files import DRAFT, check_room, replacing_folder
from symptomlab.lesson import PRACTICE_NOTICE
from symptomlab.publishing.execute import write_notebook

_JUPYTER_BOOK = """
from symptomlab.parallel import end_with
end_with({parent})
from jupyter_book.cli.main import main
main()
"""


def render(root: Path, notebooks: Mapping[str, NotebookNode], *, practice: bool) -> Path:
    """Render to `_build/html` from a copy of the book, leaving `notebooks/` as it is.

    Any warning fails the build and leaves the previous site in place.
    """
    site = root / "_build" / "html"
    with replacing_folder(site) as draft:
        stage = draft.with_name("stage")
        _copy_book(root, stage, notebooks, practice)
        _run_jupyter_book(stage)
        draft.rmdir()
        (stage / "_build" / "html").rename(draft)
    return site / "index.html"


def _copy_book(
    root: Path, stage: Path, notebooks: Mapping[str, NotebookNode], practice: bool
) -> None:
    stage.mkdir()
    unused = shutil.ignore_patterns("*.csv", "*.lock", f"{DRAFT}*")
    for folder in ("book", "data"):  # pages include the cards that are kept beside the data
        if (root / folder).is_dir():
            shutil.copytree(root / folder, stage / folder, ignore=unused)
    shutil.copy(root / "_toc.yml", stage)
    for name, notebook in notebooks.items():
        write_notebook(notebook, stage / "notebooks" / name)
    config = yaml.safe_load((root / "_config.yml").read_text(encoding="utf-8"))
    if practice:
        config.setdefault("html", {})["announcement"] = PRACTICE_NOTICE
    (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")


def _run_jupyter_book(stage: Path) -> None:
    print("Rendering the site", file=sys.stderr)
    jupyter_book = [sys.executable, "-c", _JUPYTER_BOOK.format(parent=os.getpid())]
    done = subprocess.run(
        [*jupyter_book, "build", str(stage), "--warningiserror", "--keep-going", "--quiet"],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        check_room(done.stderr, stage)
        said = done.stderr.replace(f"{stage.resolve()}{os.sep}", "")
        warnings, _, crash = said.partition("Traceback (most recent call last)")
        raise InputError(f"Rendering failed:\n{warnings.strip() or crash.strip()}")
