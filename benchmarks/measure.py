"""From jobs to rows of `benchmarks.csv`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks.jobs import Job, Peer
from benchmarks.timing import Case, Outcome, run_alone

Row = dict[str, Any]


@dataclass
class Bench:
    folder: Path
    detector: Path
    smoke: bool
    full: bool
    """Whether every peer is timed on the whole input."""
    _timed: dict[tuple[Any, ...], Outcome] = field(default_factory=dict)

    def sizes(self, job: Job) -> list[int]:
        return [min(2 * job.smoke, job.sizes[0])] if self.smoke else list(job.sizes)

    def measure(self, job: Job, size: int) -> list[Row]:
        """A row for each peer, or a single one if the job has none."""
        case = Case(size, size, self.folder, self.detector, self.smoke)
        ours = run_alone(job.ours, case)
        row = {"seconds": ours.seconds, "cpu_seconds": ours.cpu_seconds, "limit": job.limit}
        return [row | self._beside(job, peer, case, ours) for peer in job.peers] or [row]

    def _beside(self, job: Job, peer: Peer, case: Case, ours: Outcome) -> Row:
        sample = peer.sample and (job.smoke if self.smoke else peer.sample)
        count = case.size if self.full else min(case.size, sample or case.size)
        key = peer.side, count, peer.each_size and case.size
        if key not in self._timed:
            if peer.prepare:
                run_alone(peer.prepare, case)
            self._timed[key] = run_alone(peer.side, replace(case, count=count))
        theirs = self._timed[key].scaled(case.size / count)
        row = {
            "peer": peer.label,
            "peer_timed_on": count,
            "peer_seconds": theirs.seconds,
            "peer_cpu_seconds": theirs.cpu_seconds,
            "ratio": theirs.seconds / ours.seconds,
            "target": peer.target,
        }
        if peer.judge and (count == case.size or peer.sample_answers):
            row |= peer.judge(ours.answers[: len(theirs.answers)], theirs.answers)._asdict()
        return row


def chapter_usage(executed: Path) -> Iterator[Row]:
    """The time and memory of each chapter, as the last build measured them."""
    for file in sorted(executed.glob("*.usage.json")):
        usage = json.loads(file.read_text("utf-8"))
        yield {
            "job": "chapter",
            "title": file.name.removesuffix(".usage.json"),
            "seconds": usage["seconds"],
            "peak_memory_mb": usage["peak_memory_mb"],
        }
