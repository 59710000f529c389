"""Both sides of scoring a file of posts. Every time includes imports and loading the model."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Case, Outcome, command
from symptomlab.paths import DATA

_BATCH = 32
_GRAPH = "plain.onnx"


def without_bf16() -> None:
    from symptomlab.posts import network

    network.has_bf16 = lambda device: False  # type: ignore[assignment]


def _posts_file(case: Case) -> Path:
    """Distinct posts, since `detect` scores a repeated one only once, in one random order."""
    tables = map(pd.read_csv, sorted((DATA / "corpus").glob("*.csv")))
    texts = pd.concat(
        table[name] for table in tables for name in ("text", "Tweet") if name in table
    )
    texts = texts.dropna().str.strip().drop_duplicates().sample(frac=1, random_state=0)
    if len(texts) < case.count:
        raise ValueError(f"The corpus has {len(texts):,} distinct posts, not {case.count:,}.")
    file = case.folder / "posts.csv"
    texts[: case.count].rename("text").to_csv(file, index=False)
    return file


def _probabilities(file: Path) -> np.ndarray:
    return pd.read_csv(file).filter(regex="^p_").to_numpy()


def detect_command(case: Case) -> Outcome:
    out = case.folder / "scored.csv"
    outcome = command("detect", _posts_file(case), "--model", case.detector, "--out", out)
    outcome.answers = _probabilities(out)
    return outcome


def detect_without_bf16(case: Case) -> Outcome:
    file, out = _posts_file(case), case.folder / "scored.csv"
    with Outcome() as outcome:
        from symptomlab.posts.detect import detect_file

        without_bf16()
        detect_file(file, case.detector, out, int8=False)
    outcome.answers = _probabilities(out)
    return outcome


def large_pipeline(case: Case) -> Outcome:
    """Its head is untrained: that takes the same time, but gives no answers worth comparing."""
    file = _posts_file(case)
    with Outcome() as outcome:
        from transformers import pipeline

        classify = pipeline(
            "text-classification", "FacebookAI/roberta-large", model_kwargs={"num_labels": 8}
        )
        classify("Weights are read from disk on first use.")
        outcome.started()
        texts = list(pd.read_csv(file)["text"])
        classify(texts, batch_size=_BATCH, top_k=None, truncation=True, max_length=128)
    return outcome


def export_graph(case: Case) -> Outcome:
    from symptomlab.posts.detector import Detector
    from symptomlab.posts.quantise import export

    with Outcome() as outcome:
        if not (graph := case.folder / _GRAPH).exists():
            model = export(Detector.load(case.detector).network, masked=True)
            graph.write_bytes(model.SerializeToString())
    return outcome


def plain_onnx(case: Case) -> Outcome:
    file, scores = _posts_file(case), []
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with Outcome() as outcome:
        import onnxruntime
        from joblib import cpu_count
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cpu_count()  # by default it ignores a limit on cores
        session = onnxruntime.InferenceSession(case.folder / _GRAPH, options)
        tokenizer = Tokenizer.from_file(str(case.detector / "tokenizer.json"))
        tokenizer.enable_truncation(128)
        tokenizer.enable_padding(pad_id=tokenizer.token_to_id("<pad>") or 0)
        outcome.started()
        texts = list(pd.read_csv(file)["text"])
        for first in range(0, len(texts), _BATCH):
            batch = tokenizer.encode_batch(texts[first : first + _BATCH])
            inputs = {
                "tokens": np.array([post.ids for post in batch]),
                "mask": np.array([post.attention_mask for post in batch]),
            }
            scores.append(session.run(None, inputs)[0])
    outcome.answers = np.concatenate(scores)
    return outcome
