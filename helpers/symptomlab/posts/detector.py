"""A trained symptom detector: scoring posts, saving and loading."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model

from symptomlab.errors import InputError
from symptomlab.posts.network import MAIN, Network, best_device
from symptomlab.posts.saved import INT8, WEIGHTS, read_card, saving
from symptomlab.posts.windows import WINDOW, score_texts

_BATCH_TOKENS = 2048
_CALIBRATION = 32  # posts on which the 8-bit copy's scales are set
_TOLERANCE = 0.005  # the mean change in probability that rounding may cause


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
        return score_texts(self, texts)

    def tokenise(self, texts: list[str], framed: bool = False) -> list[list[int]]:
        return self.tokenizer(
            texts, add_special_tokens=framed, split_special_tokens=True, verbose=False
        )["input_ids"]

    def score_windows(self, windows: Sequence[list[int]]) -> np.ndarray:
        self.network.eval()
        scores, start = [], 0
        with torch.inference_mode():
            while start < len(windows):
                batch = windows[start : start + _BATCH_TOKENS // len(windows[start])]
                scores.append(self.network(batch)[MAIN].sigmoid().cpu().numpy())
                start += len(batch)
        return np.concatenate(scores)

    def save(self, folder: str | Path, int8_examples: Sequence[str] = ()) -> None:
        """Write the detector to `folder`, which may be new, empty or an earlier detector.

        With `int8_examples`, a few hundred typical posts, it also writes the 8-bit copy that
        `detect` runs on a processor, provided that the copy scores them as the detector does.
        """
        card = {
            "labels": self.labels,
            "heads": {task: head.out_features for task, head in self.network.heads.items()},
            "adapters": len(self.network.adapted) > 0,
            "pool_by_label": self.network.attention is not None,
            "training": self.training,
        }
        with saving(Path(folder).resolve(), card) as draft:
            self.tokenizer.save_pretrained(draft)
            self.network.encoder.config.save_pretrained(draft)
            try:
                save_model(self.network, str(draft / WEIGHTS))
            except SafetensorError as error:
                raise OSError(f"The detector could not be written to {folder}: {error}") from error
            shutil.copymode(draft / "config.json", draft / WEIGHTS)
            if len(int8_examples):
                self._add_int8(draft, list(int8_examples))

    def _add_int8(self, folder: Path, examples: list[str]) -> None:
        from symptomlab.posts.int8 import Int8Detector
        from symptomlab.posts.quantise import export, quantise

        tokens = [post[:WINDOW] for post in self.tokenise(examples[:_CALIBRATION], framed=True)]
        try:
            model = quantise(export(self.network), tokens).SerializeToString()
        except Exception:  # any encoder may be named; one that ONNX cannot express runs whole
            return
        (folder / INT8).write_bytes(model)
        rounded = Int8Detector(folder, self.labels).predict_proba(examples)
        if not (rounded - self.predict_proba(examples)).abs().mean(axis=None) <= _TOLERANCE:
            (folder / INT8).unlink()

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a saved detector. Needs no network, and runs no code from the folder."""
        folder = Path(folder)
        card = read_card(folder)
        try:
            with quietly():
                config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
                tokenizer = transformers.AutoTokenizer.from_pretrained(
                    folder, trust_remote_code=False
                )
                encoder = transformers.AutoModel.from_config(config, trust_remote_code=False)
            network = Network(encoder, card["heads"], card["adapters"], card["pool_by_label"])
            load_model(network, folder / WEIGHTS)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(f"The detector in {folder} is damaged: {error}") from error
        return cls(network.to(best_device()), tokenizer, card["labels"], card["training"])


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
