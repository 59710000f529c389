"""One path for work on this machine and on a cluster: plain joblib, inside `cluster(address)`."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import psutil
from joblib import parallel_config
from joblib.parallel import get_active_backend

Opened = TypeVar("Opened")


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within the block, joblib's `Parallel` runs on the workers of the Dask scheduler at `address`.

    With no address nothing changes, and nothing is started. Workers need not see the caller's
    files, so a task should take its data as arguments and return its result.
    """
    if address is None:
        yield
        return

    from symptomlab.dask_backend import connected

    with connected(address) as backend, parallel_config(backend):
        yield


def on_cluster() -> bool:
    """Whether `Parallel` would now run on a cluster."""
    return hasattr(get_active_backend()[0], "sharing")


@contextmanager
def opened_once(
    open_folder: Callable[[Path], Opened], folder: Path, names: Sequence[str]
) -> Iterator[Callable[[], Opened]]:
    """Yield a function that is cheap to send with each task, and gives `open_folder(folder)`.

    On a cluster, each worker gets the folder's files `names` once, and opens them once.
    """
    if on_cluster():
        with get_active_backend()[0].sharing(open_folder, folder, names) as opened:
            yield opened
    else:
        value = open_folder(folder)
        yield lambda: value


def end_with(parent: int) -> None:
    """End this process when the process `parent` has gone, even if that one was killed outright.

    An orphan would go on with work that nobody will save, and hold locks that a restart needs.
    """

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        except psutil.NoSuchProcess:
            pass
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
