"""Keeping an unfinished training run, so that it goes on from where it stopped."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from filelock import FileLock

from symptomlab.files import replacing
from symptomlab.paths import cache_folder
from symptomlab.posts.recipe import Recipe

SECONDS_BETWEEN = 60.0
_TRAINING_CODE = ("training.py", "network.py", "adapters.py")


def run_key(posts: pd.DataFrame, recipe: Recipe, *settings: object) -> str:
    """A name that changes with anything that would change the trained detector."""
    digest = hashlib.sha256(repr((recipe, *settings)).encode())
    digest.update(posts.to_csv(index=False).encode())
    for name in _TRAINING_CODE:
        digest.update(Path(__file__).with_name(name).read_bytes())
    for file in sorted(Path(recipe.encoder).glob("*")):  # an encoder in a folder can be retrained
        digest.update(f"{file.resolve()} {file.stat().st_mtime_ns}".encode())
    return digest.hexdigest()[:16]


class Checkpoint:
    """One run's state in the cache folder, written about once a minute."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._written = time.monotonic()

    def load(self) -> dict[str, Any]:
        if not self.path.exists():
            return {}
        return torch.load(self.path, map_location="cpu", weights_only=True)

    def is_due(self) -> bool:
        return time.monotonic() - self._written >= SECONDS_BETWEEN

    def save(self, state: dict[str, Any]) -> None:
        try:
            with replacing(self.path) as draft, draft.open("wb") as file:
                torch.save(state, file)
        except RuntimeError as error:  # PyTorch's word for a write that failed
            raise OSError(
                f"Could not keep the run's state in {self.path.parent}. Is the disk full?"
            ) from error
        self._written = time.monotonic()


@contextmanager
def checkpointing(key: str) -> Iterator[Checkpoint]:
    """The checkpoint of one run, which no other may touch, and which goes if the block succeeds."""
    path = cache_folder("checkpoints") / f"{key}.pt"
    with FileLock(path.with_suffix(".lock")):
        yield Checkpoint(path)
        path.unlink(missing_ok=True)
