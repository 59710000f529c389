"""Writing outputs whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from symptomlab.errors import InputError


@contextmanager
def replacing(target: str | Path) -> Iterator[Path]:
    """Yield a draft path that becomes the file `target` only if the block succeeds."""
    target = Path(target).resolve()
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
        draft = Path(folder) / target.name
        yield draft
        draft.replace(target)


def refuse_overwriting(output: str | Path, *inputs: str | Path | None) -> None:
    """Stop a command whose output would replace one of its own inputs."""
    if Path(output).exists() and any(
        source and Path(source).exists() and Path(output).samefile(source) for source in inputs
    ):
        raise InputError(f"{output} is also an input; name another file to write.")
