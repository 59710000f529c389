"""Whether this machine can run the chapters, and how to mend what it lacks. Contacts nothing.

Libraries are imported only inside the checks, since a missing one is among the things to find.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from tempfile import TemporaryFile
from unittest.mock import patch

from symptomlab.errors import InputError

PYTHON = (3, 11)
MEMORY_GB = 6
DISK_GB = 3  # the encoders, the chapters' detectors and a checkpoint


@dataclass(frozen=True)
class Finding:
    state: str
    fix: str = ""
    """What to do, if the chapters cannot run as things are."""


def examine(dataset: str) -> Iterator[tuple[str, Finding]]:
    """Each check's name and finding."""
    option = "" if dataset == "real" else f" --dataset {dataset}"
    fetch = f"Run `symptomlab fetch{option}` with a network, or use your instructor's bundle."
    checks: dict[str, Callable[[], Finding]] = {
        "Python": _python,
        "Libraries": _libraries,
        "JupyterLab": _jupyterlab,
        "Memory": _memory,
        "Cache": _cache,
        "Disk": _disk,
        "Data": lambda: (
            _data(fetch) if dataset == "real" else Finding("the practice edition needs none")
        ),
        "Encoders": lambda: _encoders(fetch),
        "Training": _training,
    }
    for name, check in checks.items():
        try:
            yield name, check()
        except (ImportError, OSError) as error:  # a broken native library raises either
            yield (
                name,
                Finding(
                    f"could not be checked: {error}",
                    "Mend the other faults, or install again in a new environment.",
                ),
            )


def _python() -> Finding:
    version, needed = (".".join(map(str, parts)) for parts in (sys.version_info[:3], PYTHON))
    fix = f"Install Python {needed} or later, and make a new environment with it."
    return Finding(f"{version} at {sys.executable}", fix if sys.version_info < PYTHON else "")


def _libraries() -> Finding:
    from packaging.requirements import Requirement

    declared = map(Requirement, metadata.requires("symptomlab") or [])
    needed = [item for item in declared if not item.marker or item.marker.evaluate({"extra": ""})]
    wrong = {
        f'"{item.name}{item.specifier}"': f"{item.name} is {version or 'missing'}"
        for item in needed
        if not (version := _version(item.name)) or not item.specifier.contains(version, True)
    }
    if wrong:
        return Finding("; ".join(wrong.values()), f"Run `python -m pip install {' '.join(wrong)}`.")
    return Finding(f"all {len(needed)} are installed")


def _jupyterlab() -> Finding:
    if version := _version("jupyterlab"):
        return Finding(version)
    return Finding("not installed", "Run `python -m pip install jupyterlab`.")


def _version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


def _memory() -> Finding:
    import psutil

    memory = psutil.virtual_memory()
    state = f"{memory.total / 1e9:.0f} GB, of which {memory.available / 1e9:.0f} GB are free"
    fix = f"Use a machine with {MEMORY_GB} GB or more, or share one. The stored outputs need none."
    return Finding(state, fix if memory.total < MEMORY_GB * 1e9 else "")


def _nearest_cache_folder() -> str:
    """The cache, or the folder in which it would be made: a check should leave nothing behind."""
    from symptomlab.paths import cache_folder

    cache = cache_folder("").absolute()
    return str(next(folder for folder in (cache, *cache.parents) if os.path.lexists(folder)))


def _cache() -> Finding:
    from symptomlab.paths import cache_folder

    try:
        TemporaryFile(dir=_nearest_cache_folder()).close()
    except OSError as error:
        return Finding(
            f"{cache_folder('')} cannot be written: {error.strerror}",
            "Set SYMPTOMLAB_CACHE to a folder of your own. Copy a bundle to your disk first.",
        )
    return Finding(f"{cache_folder('')} can be written")


def _disk() -> Finding:
    free = shutil.disk_usage(_nearest_cache_folder()).free / 1e9
    fix = f"Free {DISK_GB} GB, or set SYMPTOMLAB_CACHE to a folder on another disk."
    return Finding(f"{free:.1f} GB free for the cache", fix if free < DISK_GB else "")


def _data(fetch: str) -> Finding:
    from symptomlab.datasets.public import FILES
    from symptomlab.errors import DataUnavailableError

    missing = []
    for name, file in FILES.items():
        try:
            with patch.dict(os.environ, SYMPTOMLAB_OFFLINE="1"):
                file.fetch()
        except DataUnavailableError:
            missing.append(name)
        except InputError:
            return Finding(
                f"{name} in SYMPTOMLAB_DATA is not the published file",
                f"Replace it with {file.url}",
            )
    if missing:
        return Finding(
            f"{len(missing)} of the {len(FILES)} public files are missing, such as {missing[0]}",
            fetch,
        )
    return Finding(f"all {len(FILES)} public files match their hashes")


def _encoders(fetch: str) -> Finding:
    from symptomlab.publishing.layout import book_root
    from symptomlab.publishing.supplies import encoder_folder, encoders

    needed = encoders(book_root())
    if missing := [name for name in needed if not encoder_folder(name)]:
        return Finding(f"the chapters on posts lack {', '.join(missing)}", fetch)
    return Finding(", ".join(needed))


def _training() -> Finding:
    from symptomlab.posts.network import best_device, has_bf16

    if best_device() == "cuda":
        return Finding("on the GPU")
    if has_bf16("cpu"):
        return Finding("on the processor, with bf16")
    return Finding(
        "on the processor, without bf16: it works, but takes longer than the chapters say"
    )
