"""Where the project's own files and the user's cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parent
_BUNDLED = PACKAGE / "_project"  # a wheel carries the project's files; a checkout has them above
PROJECT = _BUNDLED if _BUNDLED.is_dir() else PACKAGE.parents[1]
DATA = PROJECT / "data"


def cache_folder(name: str) -> Path:
    """A folder for downloads, trained models or replies, under `SYMPTOMLAB_CACHE` if set."""
    return Path(os.environ.get("SYMPTOMLAB_CACHE") or user_cache_path("symptomlab")) / name
