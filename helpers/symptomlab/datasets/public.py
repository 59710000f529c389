"""The public data sets: found on this machine or downloaded once, and checked by hash."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from symptomlab.errors import DataUnavailableError, InputError
from symptomlab.paths import cache_folder

DATASETS = ("real", "practice")
TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class PublicFile:
    """A file at a pinned commit of its authors' repository."""

    file: str
    url: str
    sha256: str

    def fetch(self) -> Path:
        """The path of a copy whose hash matches, downloaded if need be and allowed."""
        folder = os.environ.get("SYMPTOMLAB_DATA")
        if folder and (own := Path(folder).resolve() / self.file).exists():
            if pooch.file_hash(own) != self.sha256:
                raise InputError(f"{own} is not the published file. Fetch it again from {self.url}")
            return own
        cached = cache_folder("data") / self.file
        if cached.exists() and pooch.file_hash(cached) == self.sha256:
            return cached
        if os.environ.get("SYMPTOMLAB_OFFLINE", "0") not in ("", "0"):
            raise self._unavailable("SYMPTOMLAB_OFFLINE forbids downloading it")
        try:
            downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
            pooch.retrieve(self.url, self.sha256, self.file, cached.parent, downloader=downloader)
        except requests.RequestException as error:
            raise self._unavailable(f"the download failed ({type(error).__name__})") from error
        except ValueError as error:
            raise self._unavailable("the download had the wrong hash and was deleted") from error
        return cached

    def _unavailable(self, reason: str) -> DataUnavailableError:
        return DataUnavailableError(
            f"{self.file} is not on this machine, and {reason}. "
            f"Put a copy of {self.url} in a folder, and set SYMPTOMLAB_DATA to that folder."
        )


with Path(__file__).with_name("origins.csv").open(encoding="utf-8") as _origins:
    FILES = {row["file"]: PublicFile(**row) for row in csv.DictReader(_origins)}


def fetch(name: str) -> Path:
    """The path of the public file `name`, one of `FILES`."""
    return FILES[name].fetch()


def fetch_all() -> None:
    """Make sure of every public file; stops at the first that cannot be had."""
    for file in FILES.values():
        file.fetch()


def is_real(dataset: str) -> bool:
    """Whether `dataset` names the public data rather than the project's practice data."""
    if dataset not in DATASETS:
        raise InputError(f"dataset must be 'real' or 'practice', not {dataset!r}.")
    return dataset == "real"
