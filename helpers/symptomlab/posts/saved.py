"""The folder of a saved detector: its files, and the card that lists them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from symptomlab.errors import InputError
from symptomlab.files import replacing_folder

FORMAT = 2
CARD, WEIGHTS, INT8 = "detector.json", "model.safetensors", "int8.onnx"


@contextmanager
def saving(folder: Path, card: dict[str, Any]) -> Iterator[Path]:
    """Yield a draft folder, which gets its card and becomes `folder` if the block succeeds."""
    check_destination(folder)
    with replacing_folder(folder) as draft:
        yield draft
        card = {"format": FORMAT, **card, "files": sorted(file.name for file in draft.iterdir())}
        (draft / CARD).write_text(json.dumps(card, indent=2), encoding="utf-8")


def check_destination(folder: Path) -> None:
    """Refuse a folder in which saving a detector would destroy anything but an earlier one."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder for the detector.")
    own = [CARD, *read_card(folder)["files"]] if (folder / CARD).exists() else []
    if others := sorted(file.name for file in folder.iterdir() if file.name not in own):
        raise InputError(
            f"{folder} holds {others[0]}, which is no part of a detector. Name a new or empty folder."
        )


def read_card(folder: Path) -> dict[str, Any]:
    """What `detector.json` says, in the present format, if the folder is whole."""
    try:
        card = json.loads((folder / CARD).read_text(encoding="utf-8"))
        newer, missing = (
            card["format"] > FORMAT,
            [f for f in card["files"] if not (folder / f).exists()],
        )
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} is not a saved detector: it has no readable {CARD}.") from None
    if newer:
        raise InputError(f"{folder} was saved by a newer symptomlab; upgrade to open it.")
    if missing:
        raise InputError(f"The detector in {folder} is damaged: {missing[0]} is missing.")
    return {"pool_by_label": False} | card  # format 1 always took the plain mean
