"""Running joblib's tasks on a Dask cluster. Only `parallel.cluster` imports this.

joblib's own Dask backend scatters large arguments, which are then lost with a killed worker, and
it waits for ever on a task that the scheduler has given up. Here each task carries its arguments,
so the scheduler can always run it again.
"""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import dask
from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker
from joblib.parallel import ParallelBackendBase, SequentialBackend

from symptomlab.errors import InputError

CONNECT_SECONDS = 5
REPLACEMENT_SECONDS = 60
"""How long a run waits, once every worker has gone, for another to join."""
_PLUGIN = "symptomlab"


@contextmanager
def connected(address: str) -> Iterator["DaskBackend"]:
    """A backend for the scheduler at `address`, which must have workers that run this code."""
    if not address.strip():  # Dask would take an address from its own settings instead
        raise InputError("The scheduler's address is empty. Give one such as tcp://127.0.0.1:8786.")
    with ExitStack() as stack:
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        )
        # The client logs tracebacks for failures that are reported here in a line.
        logger = logging.getLogger("distributed")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        client = _connect(address)
        stack.callback(client.close)
        _check_workers(client, address)
        backend = DaskBackend(client, address)
        stack.callback(backend.finished.set)
        threading.Thread(target=backend.watch_workers, daemon=True).start()
        yield backend


def _connect(address: str) -> Client:
    # Dask's own time limit stops short of the handshake, so a silent port would hang it.
    outcome: SimpleQueue[Client | Exception] = SimpleQueue()

    def attempt() -> None:
        try:
            options = {"set_as_default": False, "direct_to_workers": False}
            outcome.put(Client(address, timeout=CONNECT_SECONDS, **options))
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        client = outcome.get(timeout=2 * CONNECT_SECONDS)
    except Empty:
        client = TimeoutError("the port is open, but silent")
    if isinstance(client, Exception):
        raise InputError(f"No Dask scheduler answered at {address}: {client}") from client
    return client


def _check_workers(client: Client, address: str) -> None:
    def code_digest() -> str | None:  # nested, so that it travels to a worker without the package
        if (package := find_spec("symptomlab")) is None or package.origin is None:
            return None
        sources = sorted(f.read_text("utf-8") for f in Path(package.origin).parent.rglob("*.py"))
        return hashlib.sha256("".join(sources).encode()).hexdigest()

    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise InputError(
            f"The scheduler at {address} has no workers. Start one with `dask worker {address}`."
        ) from None
    digests = client.run(code_digest, on_error="ignore")
    own = code_digest()
    if others := [worker for worker, digest in digests.items() if digest != own]:
        raise InputError(
            f"The worker at {others[0]} does not have this machine's version of symptomlab. "
            "Install the same one there, and start the worker again."
        )


class DaskBackend(ParallelBackendBase):
    """Uses every worker of the cluster, whatever `n_jobs` a caller chose for its own machine."""

    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(self, client: Client, address: str) -> None:
        super().__init__(nesting_level=0)
        self.client, self.address = client, address
        self.finished = threading.Event()
        self._pending: set[Future] = set()
        self._threads = sum(client.nthreads().values())

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return max(self._threads, 2)  # joblib runs a single job in the caller's process

    def get_nested_backend(self) -> tuple[ParallelBackendBase, None]:
        return SequentialBackend(nesting_level=1), None

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future:
        future = self.client.submit(func, key=f"symptomlab-{uuid4().hex}")
        self._pending.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future) -> Any:
        try:
            return out.result()
        except KilledWorker:
            raise InputError(
                f"One task killed several workers of {self.address}, perhaps for lack of memory."
            ) from None
        except CancelledError:
            raise self._lost() from None
        finally:
            self._pending.discard(out)

    def abort_everything(self, ensure_ready: bool = True) -> None:
        if self.client.status == "running":
            self.client.cancel(list(self._pending))

    def watch_workers(self) -> None:
        """Follow the cluster's size, and give up if it stays empty: Dask would wait for ever."""
        seen = time.monotonic()
        while not self.finished.wait(1):
            with suppress(Exception):  # a lost scheduler cancels the tasks by itself
                self._threads = sum(self.client.nthreads().values())
                if self._threads:
                    seen = time.monotonic()
                elif time.monotonic() - seen > REPLACEMENT_SECONDS:
                    self.abort_everything()

    def _lost(self) -> InputError:
        return InputError(f"The scheduler at {self.address} has stopped, or lost all its workers.")

    @contextmanager
    def sharing(
        self, open_folder: Callable[[Path], Any], folder: Path, names: Sequence[str]
    ) -> Iterator[Callable[[], Any]]:
        """See `parallel.opened_once`. The scheduler passes the files to later workers too."""
        for abandoned in self.client.run_on_scheduler(_abandoned_plugins):
            with suppress(ValueError):  # another caller got there first
                self.client.unregister_worker_plugin(abandoned)
        name = f"{_PLUGIN} {self.client.id} {uuid4().hex}"
        files = {file: (folder / file).read_bytes() for file in names}
        self.client.register_plugin(_Folder(open_folder, files), name)
        del files
        try:
            yield partial(_opened, name)
        finally:
            if self.client.status == "running":
                with suppress(OSError):
                    self.client.unregister_worker_plugin(name)


class _Folder(WorkerPlugin):
    """A copy of a folder in a worker's scratch space, opened by the first task that needs it."""

    def __init__(self, open_folder: Callable[[Path], Any], files: dict[str, bytes]) -> None:
        self._open, self._files = open_folder, files

    def setup(self, worker: Any) -> None:
        self._copy = TemporaryDirectory(dir=worker.local_directory)
        self._lock, self._value = threading.Lock(), None
        while self._files:
            name, content = self._files.popitem()
            Path(self._copy.name, name).write_bytes(content)

    def teardown(self, worker: Any) -> None:
        self._value = None
        self._copy.cleanup()

    def opened(self) -> Any:
        with self._lock:
            if self._value is None:
                self._value = self._open(Path(self._copy.name))
            return self._value


def _opened(name: str) -> Any:
    plugins: dict[str, Any] = get_worker().plugins
    return plugins[name].opened()


def _abandoned_plugins(dask_scheduler: Any) -> list[str]:
    """The folders of callers that were killed before they could remove them."""
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith(f"{_PLUGIN} ")]
    return [name for name in ours if name.split()[1] not in dask_scheduler.clients]
