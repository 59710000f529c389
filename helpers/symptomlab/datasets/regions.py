"""Telling when two spellings name one region."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path

import pandas as pd


def one_spelling(cells: pd.Series) -> pd.Series:
    """Regions that differ only in case, spacing or a full stop, spelt in their commonest way."""
    cells = cells.str.strip()
    commonest: dict[str, str] = {}
    seen = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    spelling = {text: commonest.setdefault(_text_key(text), text) for text in seen}
    return cells if len(commonest) == len(seen) else cells.map(spelling).astype("str")


def match_regions(
    ours: Collection[str], theirs: Collection[str], codes: Mapping[str, str]
) -> dict[str, str]:
    """For each of `theirs` that names one of `ours`, our spelling.

    Text matches first, then numbers without their leading zeros (`codes` gives a region's FIPS
    code, where its file has one), then the names, postal codes and FIPS codes of US states.
    """

    def number(region: str) -> str:
        return _number_key(codes.get(region, region))

    def state(region: str) -> str | None:
        return _states().get(_number_key(region).replace(".", "").replace(",", ""))

    keys: list[Callable[[str], str | None]] = [_text_key, number]
    # Elsewhere, GA need not be Georgia nor 01 Alabama.
    if all(2 * sum(state(r) is not None for r in side) >= len(side) for side in (ours, theirs)):
        keys.append(state)
    matched: dict[str, str] = {}
    for key in keys:
        groups: dict[str | None, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for region in set(ours) - set(matched.values()):
            groups[key(region)][0].append(region)
        for region in set(theirs) - set(matched):
            groups[key(region)][1].append(region)
        groups.pop(None, None)
        matched |= {b[0]: a[0] for a, b in groups.values() if len(a) == len(b) == 1}
    return matched


def _text_key(region: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", region).casefold().split()).rstrip(".")


def _number_key(region: str) -> str:
    return re.sub(r"^0*(\d+)(?:\.0)?$", r"\1", _text_key(region))


@cache
def _states() -> dict[str, str]:
    codes = {"us": "US", "usa": "US", "united states": "US", "washington dc": "DC"}
    codes |= {"us virgin islands": "VI", "united states virgin islands": "VI"}
    with Path(__file__).with_name("us_states.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            spellings = (*row.values(), row["fips"] + "000")
            codes |= dict.fromkeys(map(_number_key, spellings), row["code"])
    return codes
