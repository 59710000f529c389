"""The rows of the benchmark: what is timed, beside what, at which sizes, and the targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from benchmarks import accuracy, llm_requests, resampling, scoring, surveys, tuning
from benchmarks.timing import Side, help_command


@dataclass(frozen=True)
class Peer:
    label: str
    side: Side
    target: float | None = None
    """How many times as fast our side should be."""
    judge: accuracy.Judge | None = None
    sample: int | None = None
    """The most items that it is timed on. Its time for more is extrapolated."""
    sample_answers: bool = True
    """Whether its answers on a sample can be set beside the first of ours."""
    each_size: bool = False
    """Whether the sample depends on the input's size, and so is timed again for each."""
    prepare: Side | None = None
    """Untimed work that it needs first."""


@dataclass(frozen=True)
class Job:
    title: str
    unit: str
    sizes: Sequence[int]
    smoke: int
    """With `--smoke`, the size of the sample, and half that of the only input."""
    ours: Side
    peers: Sequence[Peer] = ()
    limit: float | None = None
    """The seconds allowed, for a job with no peer."""
    needs_detector: bool = False


def _networks(name: str, title: str) -> Job:
    peer = Peer("Keras `fit`", partial(surveys.keras_loop, name), 10, accuracy.error, sample=3)
    return Job(title, "regions", (50, 500), 2, partial(surveys.local_networks, name), [peer])


_POSTS = 300
_TRAINER = Peer("`Trainer`", tuning.trainer, 4, accuracy.macro_auc, _POSTS, sample_answers=False)
_TUNED = replace(
    _TRAINER, label="Tuned `Trainer`", side=partial(tuning.trainer, tuned=True), target=None
)
_PIPELINE = Peer("`pipeline`, roberta-large", scoring.large_pipeline, 20, sample=128)
_ONNX = Peer(
    "ONNX Runtime", scoring.plain_onnx, 2, accuracy.same_calls, 320, prepare=scoring.export_graph
)
_LOOP = Peer("A plain loop", surveys.classical_loop, 2, accuracy.same_numbers)
_METRICS = Peer(
    "scikit-learn's metrics", resampling.metrics_loop, 50, accuracy.same_numbers, 50, each_size=True
)
_ETS = Peer("AutoETS", surveys.auto_ets, 2, accuracy.error, sample=10)
_SERIAL = Peer("A serial loop", llm_requests.serial_loop, 10, accuracy.same_numbers, sample=40)

JOBS = {
    "resnets": _networks("resnet", "Local ResNets"),
    "cnns": _networks("cnn", "Local CNNs"),
    "sweep": Job("Classical sweep", "regions", (5, 50), 1, surveys.classical_sweep, [_LOOP]),
    "tuning": Job(
        "Fine-tuning", "posts", (_POSTS, 10 * _POSTS), 8, tuning.ours, [_TRAINER, _TUNED]
    ),
    "scoring": Job(
        "Scoring",
        "posts",
        (2000, 20_000),
        16,
        scoring.detect_command,
        [_PIPELINE, _ONNX],
        needs_detector=True,
    ),
    "bootstrap": Job(
        "Paired bootstrap", "resamples", (1000, 10_000), 5, resampling.ours, [_METRICS]
    ),
    "backtest": Job("16-fold backtest", "regions", (50, 500), 2, surveys.our_backtest, [_ETS]),
    "llm": Job("LLM requests", "requests", (200, 2000), 5, llm_requests.ours, [_SERIAL]),
    "tuning-no-bf16": Job(
        "Fine-tuning without bf16",
        "posts",
        (_POSTS,),
        8,
        partial(tuning.ours, bf16=False),
        [replace(_TRAINER, target=None)],
    ),
    "scoring-no-bf16": Job(
        "Full-precision scoring without bf16",
        "posts",
        (320,),
        16,
        scoring.detect_without_bf16,
        [replace(peer, target=None) for peer in (_PIPELINE, _ONNX)],
        needs_detector=True,
    ),
    "estimate": Job("`symptomlab estimate`", "regions", (50, 500), 2, surveys.estimate_command),
    "help": Job("`symptomlab --help`", "", (1,), 1, help_command, limit=0.5),
}
