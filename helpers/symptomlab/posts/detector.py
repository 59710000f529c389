"""A trained symptom detector: scoring posts, saving and loading."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model

from symptomlab.errors import InputError
from symptomlab.posts.network import MAIN, WINDOW, Network, best_device

FORMAT = 1
_CARD, _WEIGHTS = "detector.json", "model.safetensors"
_BATCH_TOKENS = 2048


@dataclass
class Detector:
    """Gives each post a probability for each of `labels`."""

    network: Network
    tokenizer: Any
    labels: list[str]
    training: dict[str, Any]
    """How it was trained, for the record."""

    def predict_proba(self, texts: Iterable[str]) -> pd.DataFrame:
        """A row for each text, in order, and a column for each label.

        A long text scores the highest of its windows. An empty one scores 0.
        """
        posts = pd.Series(texts, dtype="str").fillna("")
        codes, distinct = pd.factorize(posts.str.strip())
        probabilities = np.zeros((len(distinct), len(self.labels)))
        windows = [
            (n, window) for n, text in enumerate(distinct) if text for window in self._windows(text)
        ]
        windows.sort(key=lambda item: -len(item[1]))  # like lengths waste little on padding
        self.network.eval()
        start = 0
        with torch.inference_mode():
            while start < len(windows):
                batch = windows[start : start + _BATCH_TOKENS // len(windows[start][1])]
                logits = self.network([window for _, window in batch])[MAIN]
                np.maximum.at(probabilities, [n for n, _ in batch], logits.sigmoid().cpu().numpy())
                start += len(batch)
        return pd.DataFrame(probabilities[codes], index=posts.index, columns=self.labels)

    def _windows(self, text: str) -> list[list[int]]:
        tokens = self.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )["input_ids"]
        *before, after = self.tokenizer("")["input_ids"]
        size = WINDOW - len(before) - 1
        overlap = size // 4
        starts = range(0, max(len(tokens) - overlap, 1), size - overlap)
        return [[*before, *tokens[start : start + size], after] for start in starts]

    def save(self, folder: str | Path) -> None:
        """Write safetensors and JSON to `folder`, which may be new, empty or an earlier detector."""
        folder = Path(folder).resolve()
        check_destination(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix=".draft-") as scratch:
            draft = Path(scratch) / "new"
            self.tokenizer.save_pretrained(draft)
            self.network.encoder.config.save_pretrained(draft)
            save_model(self.network, str(draft / _WEIGHTS))
            shutil.copymode(draft / "config.json", draft / _WEIGHTS)
            card = {
                "format": FORMAT,
                "labels": self.labels,
                "heads": {task: head.out_features for task, head in self.network.heads.items()},
                "adapters": len(self.network.adapted) > 0,
                "training": self.training,
                "files": sorted(file.name for file in draft.iterdir()),
            }
            (draft / _CARD).write_text(json.dumps(card, indent=2), encoding="utf-8")
            if folder.exists():
                folder.rename(Path(scratch) / "old")
            draft.rename(folder)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a saved detector. Needs no network, and runs no code from the folder."""
        folder = Path(folder)
        card = _read_card(folder)
        try:
            with quietly():
                config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
                tokenizer = transformers.AutoTokenizer.from_pretrained(
                    folder, trust_remote_code=False
                )
                encoder = transformers.AutoModel.from_config(config, trust_remote_code=False)
            network = Network(encoder, card["heads"], card["adapters"])
            load_model(network, folder / _WEIGHTS)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(f"The detector in {folder} is damaged: {error}") from error
        return cls(network.to(best_device()), tokenizer, card["labels"], card["training"])


def check_destination(folder: Path) -> None:
    """Refuse a folder in which saving a detector would destroy anything but an earlier one."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder for the detector.")
    own = [_CARD, *_read_card(folder)["files"]] if (folder / _CARD).exists() else []
    if others := sorted(file.name for file in folder.iterdir() if file.name not in own):
        raise InputError(
            f"{folder} holds {others[0]}, which is no part of a detector. Name a new or empty folder."
        )


def _read_card(folder: Path) -> dict[str, Any]:
    try:
        card = json.loads((folder / _CARD).read_text(encoding="utf-8"))
        newer, missing = (
            card["format"] > FORMAT,
            [f for f in card["files"] if not (folder / f).exists()],
        )
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} is not a saved detector: it has no readable {_CARD}.") from None
    if newer:
        raise InputError(f"{folder} was saved by a newer symptomlab; upgrade to open it.")
    if missing:
        raise InputError(f"The detector in {folder} is damaged: {missing[0]} is missing.")
    return card


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' report that a language-modelling head went unused, as it should."""
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
