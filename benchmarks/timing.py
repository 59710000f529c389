"""Timing one side of a comparison, in a process of its own."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import psutil

COMMAND = Path(sys.executable).with_name("symptomlab")


@dataclass(frozen=True)
class Case:
    """What a side is asked to do: the first `count` items of an input of `size`."""

    size: int
    count: int
    folder: Path
    """Scratch space, shared by all sides."""
    detector: Path
    smoke: bool


@dataclass
class Outcome:
    """The time inside a `with` block, and the answers by which accuracy is judged."""

    seconds: float = 0
    cpu_seconds: float = 0
    start_up: float = 0
    """The part of `seconds` that does not grow with the input."""
    answers: Any = None
    _began: tuple[float, float] = field(default=(0, 0), repr=False)

    def __enter__(self) -> Self:
        self._began = time.perf_counter(), _cpu_seconds()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds, self.cpu_seconds = self.so_far(), _cpu_seconds() - self._began[1]

    def so_far(self) -> float:
        return time.perf_counter() - self._began[0]

    def started(self) -> None:
        """Mark the end of start-up."""
        self.start_up = self.so_far()

    def scaled(self, factor: float) -> "Outcome":
        """The time for `factor` times as many items, with start-up counted once."""
        seconds = self.start_up + (self.seconds - self.start_up) * factor
        return replace(self, seconds=seconds, cpu_seconds=self.cpu_seconds * seconds / self.seconds)


Side = Callable[[Case], Outcome]


class SideError(Exception):
    """A side's process failed. The message is the end of what it printed."""


def run_alone(side: Side, case: Case) -> Outcome:
    """Run `side` in a fresh process, with an empty cache, so that nothing is warm."""
    exchange = case.folder / "exchange.pickle"
    exchange.write_bytes(pickle.dumps((side, case)))
    run = subprocess.run(
        [sys.executable, "-c", f"from {__name__} import answer; answer()", exchange],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"SYMPTOMLAB_CACHE": str(case.folder / f"cache-{time.time_ns()}")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if run.returncode:
        raise SideError(run.stdout[-2000:] or f"The process ended with {run.returncode}.")
    return pickle.loads(exchange.read_bytes())


def answer() -> None:
    exchange = Path(sys.argv[1])
    side, case = pickle.loads(exchange.read_bytes())
    exchange.write_bytes(pickle.dumps(side(case)))


def command(*arguments: str | Path) -> Outcome:
    """The whole time of a `symptomlab` command."""
    with Outcome() as outcome:
        subprocess.run([COMMAND, *arguments], check=True)
    return outcome


def help_command(case: Case) -> Outcome:
    """The median of five calls."""
    return sorted((command("--help") for _ in range(5)), key=lambda call: call.seconds)[2]


def _cpu_seconds() -> float:
    """Of this process, and of its children whether ended or running."""
    running = psutil.Process().children(recursive=True)
    return sum(os.times()[:4]) + sum(sum(child.cpu_times()[:4]) for child in running)
