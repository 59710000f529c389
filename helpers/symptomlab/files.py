"""Writing outputs whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from symptomlab.errors import InputError

DRAFT = ".draft-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class NoRoomError(OSError):
    """The disk is full, or a quota is spent."""

    def __str__(self) -> str:
        return f"{self.filename} cannot be written: {self.strerror}."


@contextmanager
def replacing(target: str | Path) -> Iterator[Path]:
    """Yield a draft path that becomes the file `target` only if the block succeeds."""
    target = Path(target).resolve()
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write.")
    with _drafting(target) as scratch:
        (scratch / "new").mkdir()
        yield (draft := scratch / "new" / target.name)
        draft.replace(target)


@contextmanager
def replacing_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `target` only if the block succeeds.

    The folder above it is scratch space, which goes when the block ends.
    """
    with _drafting(target) as scratch:
        for name in ("new", "old"):
            (scratch / name).mkdir()
        yield scratch / "new"
        # A folder cannot be swapped in one step. `_clear` undoes a swap that stopped halfway.
        if target.exists():
            target.rename(scratch / "old" / target.name)
        (scratch / "new").rename(target)
        (scratch / "old").rename(scratch / "replaced")


def check_room(failure: str, target: Path) -> None:
    """Raise `NoRoomError` for `target` if that is the cause given in the text of a `failure`.

    Child processes, `shutil.copytree` and libraries written in Rust give the cause only as text.
    """
    for code in _NO_ROOM:
        if os.strerror(code) in failure:
            raise NoRoomError(code, os.strerror(code), str(target))


@contextmanager
def _drafting(target: Path) -> Iterator[Path]:
    """A scratch folder beside `target`. Its lock tells it from one that a killed run left."""
    from filelock import FileLock  # slow to import, and `--help` imports this module

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for lock in target.parent.glob(f"{DRAFT}{'?' * 32}.lock"):
            with suppress(OSError), FileLock(lock, timeout=0):
                _clear(lock)
        lock = target.with_name(f"{DRAFT}{uuid4().hex}.lock")
        with FileLock(lock):
            try:
                lock.with_suffix("").mkdir(mode=0o700)
                yield lock.with_suffix("")
            finally:
                _clear(lock)
    except InputError:
        raise
    except Exception as error:
        check_room(str(error), target)  # the system's own error names no file, or the draft
        raise


def _clear(lock: Path) -> None:
    scratch = lock.with_suffix("")
    for earlier in scratch.glob("old/*"):
        if not scratch.with_name(earlier.name).exists():
            earlier.rename(scratch.with_name(earlier.name))
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):  # Windows removes a lock's file only on its release
        lock.unlink()


def refuse_overwriting(output: str | Path, *inputs: str | Path | None) -> None:
    """Stop a command whose output would replace one of its own inputs."""
    if Path(output).exists() and any(
        source and Path(source).exists() and Path(output).samefile(source) for source in inputs
    ):
        raise InputError(f"{output} is also an input; name another file to write.")
