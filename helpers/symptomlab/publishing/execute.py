"""Executing one chapter with papermill."""

import hashlib
import json
import logging
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from symptomlab.errors import InputError
from symptomlab.files import replacing
from symptomlab.publishing.exercises import end_trial, with_trial


def read_notebook(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{path} is not a notebook: {error}") from None


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    with replacing(path) as draft:
        nbformat.write(notebook, draft)


def code_digest(notebook: NotebookNode) -> str:
    """A fingerprint of the notebook's code, which outputs are stamped with."""
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    return hashlib.sha256(json.dumps(code).encode()).hexdigest()


def execute(path: Path, parameters: Mapping[str, Any]) -> NotebookNode:
    """The notebook at `path` with fresh outputs. The file itself is not changed.

    It runs in the caller's folder, so that relative paths among the parameters mean what they say.
    """
    return execute_measured(path, parameters)[0]


def execute_measured(path: Path, parameters: Mapping[str, Any]) -> tuple[NotebookNode, int | None]:
    """`execute`, and the most memory that the kernel held, in MB. Only Linux tells that."""
    peak = None

    class Measured(_ThisPython):
        async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
            nonlocal peak
            peak = _peak_memory_mb(getattr(self.provisioner, "pid", None))
            await super().shutdown_kernel(now, restart)

    source = read_notebook(path)
    # Parameters have been checked already; papermill's own reading of them only warns, wrongly.
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        notebook = papermill.execute_notebook(
            with_trial(source),
            None,
            dict(parameters),
            kernel_name="python3",
            language="python",
            kernel_manager_class=Measured,
            shutdown_kernel="immediate",  # a gentle one logs its own interrupt as an error
            progress_bar={"desc": path.stem, "mininterval": 0.2 if sys.stderr.isatty() else 15},
        )
    except papermill.PapermillExecutionError as error:
        injected_before = bool(parameters) and error.cell_index > _parameters_cell(source)
        first_line = error.source.strip().partition("\n")[0]
        raise InputError(
            f"{path.stem} failed in cell {error.cell_index + 1 - injected_before}, which starts "
            f"`{first_line}`:\n  {error.ename}: {error.evalue}"
        ) from None
    except DeadKernelError:
        raise InputError(
            f"{path.stem} failed: its kernel died, perhaps for lack of memory."
        ) from None
    end_trial(notebook)
    _tidy(notebook)
    notebook.metadata["symptomlab"] = {"code": code_digest(source), "parameters": dict(parameters)}
    return notebook, peak


def _peak_memory_mb(pid: int | None) -> int | None:
    try:
        found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return None
    return round(int(found[1]) * 1024 / 1e6) if found else None


class _ThisPython(AsyncKernelManager):
    """Starts the kernel of this environment, whatever `python3` means in the user's Jupyter."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if os.name == "posix":  # a socket file, which other users cannot read, rather than a port
            self._sockets = TemporaryDirectory()
            self.transport, self.ip = "ipc", f"{self._sockets.name}/kernel"


def _parameters_cell(notebook: NotebookNode) -> int:
    tagged = ["parameters" in cell.metadata.get("tags", []) for cell in notebook.cells]
    return tagged.index(True) if any(tagged) else -1


def _tidy(notebook: NotebookNode) -> None:
    """Drop times and paths, which differ from run to run."""
    for key in ("papermill", "widgets"):
        notebook.metadata.pop(key, None)
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        describe_figure(cell)


def describe_figure(cell: NotebookNode) -> None:
    """Put the alt text of the cell's figure where the site looks for it."""
    for output in cell.get("outputs", []):
        if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
            cell.metadata.setdefault("mystnb", {})["image"] = {"alt": alt}
