"""The terms that predict a region's growth in log cases since its anchor."""

import numpy as np

from symptomlab.cases.panel import fading_mean, lagged, ratio, regional_mean
from symptomlab.cases.reporting import Reports
from symptomlab.cases.survey_index import (
    LATEST,
    SLOW,
    WEEKLY,
    LogSignals,
    departure,
    signal_weights,
)


class Features:
    """Terms known on the anchor day, and terms from the survey since.

    A term whose name starts with `shared_` is the mean of its namesake over the regions.
    """

    def __init__(self, reports: Reports, signals: LogSignals) -> None:
        level, known = reports.level, reports.known
        self.log_level = log_level = np.log1p(level)
        size = np.nan_to_num(level / (level + 10) * np.sqrt(level + 1)) * known
        # Regions rise and fall together, so a hundred of them count as ten.
        regions = np.sqrt((size > 0).sum(axis=1, keepdims=True))
        self.importance = ratio(size, size.sum(axis=1, keepdims=True), 0) * regions
        weekly = signals.own[:, :, WEEKLY]
        self.weights = signal_weights(log_level, weekly, self.importance)

        def index(values: np.ndarray) -> np.ndarray:
            return (values @ self.weights[..., None])[..., 0]

        def gap(half_life: float) -> np.ndarray:
            survey = index(departure(weekly, known, half_life))
            return departure(log_level, known, half_life) - survey

        paths = [index(signals.own[:, :, smoother]) for smoother in (LATEST, WEEKLY, SLOW)]
        terms = {
            "last_days": np.log1p(reports.fading_level(2)) - log_level,
            "trend": log_level - lagged(log_level, 7),
            "short_gap": gap(14),
            "long_gap": gap(45),
            "lead": paths[LATEST] - paths[WEEKLY],
            "momentum": paths[WEEKLY] - paths[SLOW],
        }
        terms = {name: np.nan_to_num(term).clip(-1.5, 1.5) for name, term in terms.items()}
        for name in ("trend", "short_gap", "long_gap", "lead"):
            total = (terms[name] * size).sum(axis=1, keepdims=True)
            shared = ratio(total, size.sum(axis=1, keepdims=True), 0)
            terms[f"shared_{name}"] = np.broadcast_to(shared, size.shape)
        terms["noisy_gap"] = _roughness(log_level, known) * terms["short_gap"]
        terms["drift"] = np.broadcast_to(1.0, size.shape)
        self._at_anchor = terms
        self._survey_roughness = _roughness(paths[WEEKLY], known)
        self._height = index(signals.height)

    def terms(
        self, signals: LogSignals, anchor: int, day: np.ndarray, region: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Every term for the days and regions, whose arrays broadcast against each other."""

        def index(values: np.ndarray) -> np.ndarray:
            return np.moveaxis(np.tensordot(values, self.weights[anchor], 1), -1, 0)

        own, shared = index(signals.own[day, region]), index(signals.shared[day])
        change = _tempered(own[WEEKLY] - index(signals.own[anchor, region])[WEEKLY])
        shared_change = _tempered(shared[WEEKLY] - index(signals.shared[anchor])[WEEKLY])
        return {name: term[anchor, region] for name, term in self._at_anchor.items()} | {
            "change": change,
            "shared_change": shared_change,
            "noisy_change": self._survey_roughness[anchor, region] * (change - shared_change),
            "curvature": change * (change / 2 + self._height[anchor, region]).clip(-1, 1),
            "new_lead": (own[LATEST] - own[WEEKLY]).clip(-1.5, 1.5),
            "shared_new_lead": (shared[LATEST] - shared[WEEKLY]).clip(-1.5, 1.5),
            "new_momentum": (own[WEEKLY] - own[SLOW]).clip(-1.5, 1.5),
        }


def _tempered(change: np.ndarray) -> np.ndarray:
    """Large rises are damped: on the log scale, overshooting one costs more than falling short."""
    return np.where(change > 0, np.log1p(0.3 * np.abs(change)) / 0.3, change)


def _roughness(path: np.ndarray, known: np.ndarray) -> np.ndarray:
    """From -0.5 for a region far smoother than the average to 0.5 for one far rougher."""
    bend = path - 2 * lagged(path, 7) + lagged(path, 14)
    own = fading_mean(np.where(known, bend**2, np.nan), 42) + 1e-6
    return np.nan_to_num(own / (own + regional_mean(own)) - 0.5)
