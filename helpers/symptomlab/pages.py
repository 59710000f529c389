"""Filling in the HTML pages that commands write."""

from pathlib import Path
from typing import Any

from jinja2 import Environment


def fill_page(template: Path, **values: Any) -> str:
    """The Jinja `template` with `values` escaped, so that users' text stays text."""
    text = template.read_text(encoding="utf-8")
    return Environment(autoescape=True).from_string(text).render(**values)
