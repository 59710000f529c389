"""Whether our side's answers are as good as a peer's, on the items that both did."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Accuracy(NamedTuple):
    measure: str
    our_score: float
    peer_score: float
    """NaN where the measure is of agreement."""
    as_accurate: bool


Judge = Callable[[np.ndarray, np.ndarray], Accuracy]


def same_numbers(ours: np.ndarray, peer: np.ndarray) -> Accuracy:
    share = float(np.isclose(ours, peer, rtol=1e-6).mean())
    return Accuracy("Share of equal answers", share, np.nan, share == 1)


def same_calls(ours: np.ndarray, peer: np.ndarray) -> Accuracy:
    # By post, since most of a post's eight answers are an easy no.
    share = float(((ours >= 0.5) == (peer >= 0.5)).all(axis=1).mean())
    return Accuracy("Share of posts with the same labels", share, np.nan, share >= 0.98)


def error(ours: np.ndarray, peer: np.ndarray) -> Accuracy:
    return Accuracy("MAE", ours.mean(), peer.mean(), bool(ours.mean() <= 1.15 * peer.mean()))


def macro_auc(ours: np.ndarray, peer: np.ndarray) -> Accuracy:
    return Accuracy("Macro AUC", ours.item(), peer.item(), ours.item() >= peer.item() - 0.02)
