"""Building the book: execute the chapters that changed, then render the site."""

import hashlib
import json
import sys
import time
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

from filelock import FileLock
from nbformat import NotebookNode

from symptomlab.datasets.public import fetch_all
from symptomlab.errors import DataUnavailableError, InputError
from symptomlab.files import DRAFT, replacing
from symptomlab.paths import DATA, PACKAGE, PROJECT
from symptomlab.publishing.execute import (
    code_digest,
    describe_figure,
    execute_measured,
    read_notebook,
    write_notebook,
)
from symptomlab.publishing.render import render


def chapters(root: Path) -> list[Path]:
    """The notebooks of the book at `root`, in reading order."""
    found = sorted((root / "notebooks").glob("*.ipynb"))
    if not found:
        raise InputError(
            f"{root.resolve()} has no notebooks/ folder of chapters. Run this in the book's folder."
        )
    return found


def find_chapter(name: str) -> Path:
    """A notebook by its path, or a chapter by the start of its name, such as `03`."""
    if Path(name).is_file():
        return Path(name)
    known = chapters(Path() if Path("notebooks").is_dir() else PROJECT)
    matches = [path for path in known if path.name.startswith(name)]
    if len(matches) > 1:
        matches = [path for path in matches if path.name.startswith(f"{name}_")]
    if len(matches) != 1:
        raise InputError(
            f"{name!r} is neither a file nor one chapter. The chapters are: {', '.join(p.stem for p in known)}."
        )
    return matches[0]


def available_dataset() -> str:
    """`"real"` if the public data is here or can be downloaded; else `"practice"`, said aloud."""
    try:
        fetch_all()
    except DataUnavailableError as error:
        print(f"{error}\nBuilding the practice edition instead.", file=sys.stderr)
        return "practice"
    return "real"


def build(root: Path, dataset: str | None = None) -> Path:
    """Execute and render the book at `root`, and return the site's front page."""
    paths = chapters(root)
    dataset = dataset or available_dataset()
    with FileLock(root / "_build" / "build.lock"):
        notebooks = {path.name: executed(path, dataset) for path in paths}
        return render(root, notebooks, practice=dataset == "practice")


def refresh(paths: Iterable[Path]) -> None:
    """Replace the outputs stored in chapters with those of a real-data run at the defaults."""
    for path in paths:
        write_notebook(executed(path, "real"), path)


def executed(path: Path, dataset: str) -> NotebookNode:
    """A chapter with outputs, from `_build/executed/` if nothing that it depends on has changed.

    Beside it there, `NAME.usage.json` has the run's `seconds` and the kernel's `peak_memory_mb`.
    """
    source = read_notebook(path)
    parameters = {} if dataset == "real" else {"dataset": dataset}
    kept = path.parent.parent / "_build" / "executed" / dataset / path.name
    stamp = kept.with_suffix(".inputs")
    # Without the lock, one run's stamp could vouch for another's outputs.
    with FileLock(kept.with_suffix(".lock")):
        inputs = _digest_inputs(source, dataset)
        if kept.exists() and stamp.exists() and stamp.read_text() == inputs:
            print(f"{path.stem}: unchanged, skipped", file=sys.stderr)
            return _with_text_of(source, read_notebook(kept))
        started = time.perf_counter()
        notebook, peak = execute_measured(path, parameters)
        seconds = round(time.perf_counter() - started, 1)
        stamp.unlink(missing_ok=True)
        write_notebook(notebook, kept)
        with replacing(kept.with_suffix(".usage.json")) as draft:
            draft.write_text(json.dumps({"seconds": seconds, "peak_memory_mb": peak}))
        with replacing(stamp) as draft:
            draft.write_text(inputs)
    print(f"{path.stem}: executed in {seconds:.0f} s", file=sys.stderr)
    return notebook


def _digest_inputs(source: NotebookNode, dataset: str) -> str:
    """Code, package, libraries and data. The public files' hashes are part of the package."""
    libraries = sorted({f"{library.name} {library.version}" for library in distributions()})
    digest = hashlib.sha256(json.dumps([code_digest(source), dataset, libraries]).encode())
    for folder in (PACKAGE, DATA):
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder).as_posix()
            # No chapter reads the benchmarks, which themselves report on the chapters' runs.
            if name == "results/benchmarks.csv" or DRAFT in name:
                continue
            if file.is_file() and file.suffix not in (".pyc", ".lock", ".md"):
                digest.update(name.encode() + file.read_bytes())
    return digest.hexdigest()


def _with_text_of(source: NotebookNode, earlier: NotebookNode) -> NotebookNode:
    """Today's prose and tags around an earlier run of the same code."""
    ran = [cell for cell in earlier.cells if cell.cell_type == "code"]
    cells = []
    for cell in source.cells:
        cells.append(cell)
        if cell.cell_type == "code":
            done = ran.pop(0)
            cell.update(outputs=done.outputs, execution_count=done.execution_count)
            describe_figure(cell)
            if ran and "injected-parameters" in ran[0].metadata.get("tags", []):
                cells.append(ran.pop(0))
    earlier.cells = cells
    return earlier
