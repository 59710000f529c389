"""Rendering executed chapters and the book's other pages to a site."""

import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import yaml
from nbformat import NotebookNode

from symptomlab.errors import InputError
from symptomlab.lesson import PRACTICE_NOTICE
from symptomlab.publishing.execute import write_notebook


def render(root: Path, notebooks: Mapping[str, NotebookNode], *, practice: bool) -> Path:
    """Render to `_build/html` from a copy of the book, leaving `notebooks/` as it is.

    Any warning fails the build and leaves the previous site in place.
    """
    stage, site = root / "_build" / "stage", root / "_build" / "html"
    shutil.rmtree(stage, ignore_errors=True)
    for folder in ("book", "data"):  # pages include the cards that are kept beside the data
        if (root / folder).is_dir():
            shutil.copytree(root / folder, stage / folder, ignore=shutil.ignore_patterns("*.csv"))
    shutil.copy(root / "_toc.yml", stage)
    for name, notebook in notebooks.items():
        write_notebook(notebook, stage / "notebooks" / name)
    config = yaml.safe_load((root / "_config.yml").read_text(encoding="utf-8"))
    if practice:
        config.setdefault("html", {})["announcement"] = PRACTICE_NOTICE
    (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")

    print("Rendering the site", file=sys.stderr)
    jupyter_book = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    done = subprocess.run(
        [*jupyter_book, "build", str(stage), "--warningiserror", "--keep-going", "--quiet"],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        warnings, _, crash = done.stderr.partition("Traceback (most recent call last)")
        raise InputError(f"Rendering failed:\n{warnings.strip() or crash.strip()}")
    shutil.rmtree(site, ignore_errors=True)
    (stage / "_build" / "html").rename(site)
    return site / "index.html"
