"""Running a detector's 8-bit copy, which needs neither PyTorch nor transformers."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from tokenizers import Tokenizer

from symptomlab.errors import InputError
from symptomlab.posts.saved import CARD, INT8, read_card
from symptomlab.posts.windows import score_texts

if TYPE_CHECKING:
    from symptomlab.posts.detector import Detector

_BATCH_TOKENS = 768
_TOKENIZER = "tokenizer.json"


def open_detector(folder: str | Path, int8: bool = True) -> "Detector | Int8Detector":
    """The quickest form of a saved detector: whole on a GPU, else its 8-bit copy if it has one."""
    open_folder, _ = quickest_form(Path(folder), int8)
    return open_folder(Path(folder))


def quickest_form(
    folder: Path, int8: bool
) -> tuple[Callable[[Path], "Detector | Int8Detector"], list[str]]:
    """The function that opens the form that `open_detector` chooses, and the files that it reads."""
    card = read_card(folder)
    if int8 and INT8 in card["files"] and not _has_gpu():
        return partial(Int8Detector, labels=card["labels"]), [INT8, _TOKENIZER]
    return _open_whole, [
        file.name for file in folder.iterdir() if file.name in (CARD, *card["files"])
    ]


def _open_whole(folder: Path) -> "Detector":
    from symptomlab.posts.detector import Detector

    return Detector.load(folder)


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # spares most machines the import of PyTorch
        return False

    import torch

    return torch.cuda.is_available()


def onnx_session(model: str | Path | bytes, threads: int = 1) -> Any:
    """An ONNX Runtime session on the processor, with its telemetry off. 0 threads means all."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # a failure is raised, and need not be logged as well
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class Int8Detector:
    """Gives each post a probability for each of `labels`, whatever other posts come with it."""

    def __init__(self, folder: Path, labels: list[str]) -> None:
        self.labels = labels
        try:
            self._session = onnx_session(folder / INT8)
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        except Exception as error:  # neither library has a narrower class for a bad file
            raise InputError(f"The detector in {folder} is damaged: {error}") from error
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # "</s>" in a post is text

    def predict_proba(self, texts: Iterable[str]) -> pd.DataFrame:
        return score_texts(self, texts)

    def tokenise(self, texts: list[str], framed: bool = False) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=framed)
        return [encoding.ids for encoding in encodings]

    def score_windows(self, windows: Sequence[list[int]]) -> np.ndarray:
        # Windows of exactly one length need no padding and no mask.
        alike = [np.array(list(group)) for _, group in groupby(windows, len)]
        batches = [
            b for rows in alike for b in np.array_split(rows, -(-rows.size // _BATCH_TOKENS))
        ]
        # A batch for each core is a quarter quicker than every core on each batch.
        with ThreadPoolExecutor(int(os.environ.get("OMP_NUM_THREADS") or cpu_count())) as pool:
            return np.concatenate(list(pool.map(self._score_batch, batches)))

    def _score_batch(self, tokens: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"tokens": tokens})[0]
