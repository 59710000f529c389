"""Laying out a copy of the book, from a checkout or from an installed package."""

import os
import shutil
from pathlib import Path

from symptomlab.errors import InputError
from symptomlab.files import replacing_folder
from symptomlab.paths import PROJECT

FOLDERS = ("notebooks", "book", "data")
FILES = ("_config.yml", "_toc.yml", "LICENSE", "LICENSE-CONTENT")
# Chapters read the package's tables, so a copy of one would ignore a reader's edits.
_UNUSED = shutil.ignore_patterns(".*", "__pycache__", "*.lock", "*.csv")


def book_root() -> Path:
    """The book that the user is in, or else the one that came with the package."""
    return Path() if Path("_toc.yml").is_file() else PROJECT


def lay_out(target: Path) -> None:
    """Copy the package's book into `target`, which may hold other things but no part of a book."""
    if target.is_file():
        raise InputError(f"{target} is a file; name a folder for the book.")
    if taken := [name for name in (*FOLDERS, *FILES) if os.path.lexists(target / name)]:
        raise InputError(f"{target} already has {taken[0]}. Name a new or empty folder.")
    with replacing_folder(target / FOLDERS[0]) as notebooks:
        draft = notebooks.with_name("book")
        for name in FOLDERS:
            copy_folder(PROJECT / name, notebooks if name == FOLDERS[0] else draft / name)
        for name in FILES:
            shutil.copyfile(PROJECT / name, draft / name)
        for part in list(draft.iterdir()):
            part.rename(target / part.name)


def copy_folder(source: Path, target: Path) -> None:
    """Copy what pages and chapters need. The copies are writable, even if the package is not."""
    target.mkdir(parents=True, exist_ok=True)
    names = [path.name for path in source.iterdir()]
    for name in set(names) - _UNUSED(source, names):
        (copy_folder if (source / name).is_dir() else shutil.copyfile)(source / name, target / name)
