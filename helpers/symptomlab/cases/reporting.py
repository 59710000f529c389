"""What a region's reports say about its level of cases, once its habits are allowed for.

Every array is day by region, and its row for a day depends on no later day.
"""

import numpy as np

from symptomlab.cases.panel import (
    fading_sum,
    held,
    lagged,
    latest,
    ratio,
    regional_mean,
    weekly_mean,
    weekly_sum,
)

SILENT = 0.25  # a count below this share of the level is a report held over
DUMP = 1.8  # a lone count this many times what chance allows is a backlog
PATIENCE = 14  # days of silence after which the zeros are believed
FEW_CASES = 10  # a week with about this many cases leans on the weeks before it


class Reports:
    """Counts taken apart into weekday factors, a level and noise.

    `level` is in cases a report: a day for daily data, a week for weekly data. `anchor` is the
    last day so far with a count, or -1.
    """

    def __init__(self, cases: np.ndarray) -> None:
        self.known = ~np.isnan(cases)
        self.anchor = latest(self.known)
        counts = np.where(cases >= 0, cases, np.nan)
        self._factors = np.vstack([np.ones((7, cases.shape[1])), weekday_factors(counts)])
        self._week = weekly_sum(self._factors)[7:] / 7
        usual = ratio(self._factors[:-7], lagged(self._week, 1, fill=1), otherwise=1)

        self.counts, self.exposure = settle(counts, usual)
        earlier, days = self.fading_level(10), weekly_sum(self.exposure)
        weight = FEW_CASES / (earlier + 0.1) + 0.01
        level = (weekly_sum(self.counts) + weight * earlier) / (days + weight)
        level = held(np.where(days > 0, level, np.nan))
        self.level = np.where(np.isnan(level) & (self.anchor >= 0), 0, level)

        before = lagged(self.level, 1)
        surprise = np.abs(miss(cases, before * usual, before)).clip(max=2)
        self._noise = (fading_sum(surprise, 21) + 0.3) / (fading_sum(~np.isnan(surprise), 21) + 1)
        self._weekday_noise = _fading_by_weekday(surprise, 4, prior=self._noise, weight=3)

    def fading_level(self, half_life: float) -> np.ndarray:
        """The level, with each report's weight halved every `half_life` days."""
        return ratio(fading_sum(self.counts, half_life), fading_sum(self.exposure, half_life))

    def weekday(self, anchor: np.ndarray, day: np.ndarray, region: np.ndarray) -> np.ndarray:
        """The factor for `day`'s weekday as it stood on day `anchor`. A week's average 1."""
        same_weekday = anchor - (anchor - day) % 7
        return ratio(self._factors[same_weekday + 7, region], self._week[anchor, region], 1)

    def noise(self, anchor: np.ndarray, day: np.ndarray, region: np.ndarray) -> np.ndarray:
        """How far the region's reports on that weekday have strayed, in units of `miss`."""
        same_weekday = (anchor - (anchor - day) % 7).clip(0)
        return (self._weekday_noise[same_weekday, region] + self._noise[anchor, region]) / 2


def cushion(level: np.ndarray) -> np.ndarray:
    """What is added to counts before taking logs, so that a zero is a finite miss."""
    return 1 + 0.15 * level


def miss(cases: np.ndarray, expected: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The log of reported over expected cases."""
    return np.log((cases.clip(0) + cushion(level)) / (expected + cushion(level)))


def weekday_factors(counts: np.ndarray) -> np.ndarray:
    """Each day's updated factor for its own weekday.

    Six rules compete, from no pattern at all to the last few weeks' pattern. Each region follows
    those that have lately predicted it best: a small one borrows from all the others, and one
    that starts to report twice a week is soon believed.
    """
    share = ratio(counts, weekly_mean(counts))
    pooled = _fading_by_weekday(regional_mean(share.clip(max=2)), 8, prior=1.0, weight=0.5)
    slow = _fading_by_weekday(share, 8, prior=pooled, weight=1)
    fast = _fading_by_weekday(share, 2, prior=slow, weight=0.01)
    filled = np.where(np.isnan(share), fast, share)
    weeks = [filled, *(lagged(filled, 7 * back, fill=1) for back in range(1, 7))]
    medians = np.median(weeks[:3], axis=0), np.median(weeks, axis=0)
    total, weights = np.zeros_like(slow), np.zeros_like(slow)
    for rule in (np.ones_like(pooled), pooled, slow, fast, *medians):
        loss = fading_sum(np.abs(share - lagged(rule, 7, fill=1)), 21)
        weight = (0.1 + loss) ** -6
        total += weight * rule
        weights += weight
    return total / weights


def settle(counts: np.ndarray, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The counts to believe, and the number of average days that each one covers.

    A silent day, such as a holiday, is joined to the next report, which covers both. A lone spike
    is cut down; two in a row are a surge. `usual` holds each day's expected weekday factor.
    """
    settled, exposure = np.zeros_like(counts), np.zeros_like(counts)
    total, days, owed, due, waited, gap = np.zeros((6, counts.shape[1]))
    was_high = np.zeros(counts.shape[1], bool)
    fade = 0.5 ** (1 / 4)
    for day, count in enumerate(counts):
        seen = ~np.isnan(count)
        level = total / np.maximum(days, 1e-9)
        owed, due, waited = owed + np.where(seen, count, 0), due + seen * usual[day], waited + seen
        report = seen & ~((count < SILENT * level) & (level > 5) & (waited < PATIENCE))
        expected = level * np.maximum(due, waited)
        limit = DUMP * (1 + gap / 7) * (expected + 3 * np.sqrt(expected) + 5)
        high = (owed > limit) & (days > 2)
        settled[day] = report * np.where(high & ~was_high, 1.5 * expected + 5, owed)
        exposure[day] = report * np.maximum(due, waited / 2)
        was_high = np.where(report, high, was_high)
        total, days = fade * total + settled[day], fade * days + exposure[day]
        owed, due, waited = owed * ~report, due * ~report, waited * ~report
        gap = np.where(seen, 0, gap + 1)
    return settled, exposure


def _fading_by_weekday(
    values: np.ndarray, half_life: float, prior: np.ndarray | float, weight: float
) -> np.ndarray:
    """A fading mean over the same weekday, with `half_life` in weeks, drawn towards `prior`."""
    days, regions = values.shape
    weeks = np.vstack([values, np.full((-days % 7, regions), np.nan)]).reshape(-1, 7, regions)
    total, number = (
        fading_sum(part, half_life).reshape(-1, regions)[:days]
        for part in (weeks, ~np.isnan(weeks))
    )
    return (total + weight * prior) / (number + weight)
