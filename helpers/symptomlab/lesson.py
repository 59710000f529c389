"""What every chapter uses to check its parameters and to show its results."""

import ast
import html
import inspect
import textwrap
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, Markdown, display

from symptomlab.datasets.public import is_real
from symptomlab.errors import InputError
from symptomlab.plots import use_style

PRACTICE_NOTICE = (
    "Practice edition. Surveys and cases here are simulated, and posts are model-written and "
    "model-labelled. Only results marked as recorded, or as a paper's, come from real data."
)


@dataclass(frozen=True)
class Between:
    """The numbers from `low` to `high`, both included."""

    low: float
    high: float

    def __contains__(self, value: Any) -> bool:
        return type(value) in (int, float) and self.low <= value <= self.high

    def __str__(self) -> str:
        return f"a number from {self.low:g} to {self.high:g}"


def start(dataset: str, **parameters: tuple[Any, Collection[Any] | Between]) -> None:
    """Begin a chapter: check parameters given as `name=(value, allowed)`, and set the style.

    A list must hold only allowed values. On practice data the chapter is marked as such.
    """
    real = is_real(dataset)
    _check_injected_parameters()
    for name, (value, allowed) in parameters.items():
        for item in value if isinstance(value, list) else [value]:
            if item not in allowed:
                valid = allowed if isinstance(allowed, Between) else ", ".join(map(str, allowed))
                raise InputError(f"{name} cannot be {item!r}. Valid: {valid}.")
    use_style(watermark=None if real else "Practice data")
    if not real:
        say(f"> **{PRACTICE_NOTICE}**")


def _check_injected_parameters() -> None:
    """papermill on its own injects any name with any type, and at most warns."""
    shell = get_ipython()
    cells = shell.user_ns["In"] if shell else []
    if len(cells) < 4 or not cells[-2].startswith("# Parameters\n"):
        return
    declared, injected = map(_literals, cells[-3:-1])
    for name, value in injected.items():
        if name not in declared:
            raise InputError(f"There is no parameter {name!r}. Valid: {', '.join(declared)}.")
        kind = type(declared[name])
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise InputError(f"{name} must be of type {kind.__name__}, not {value!r}.")


def _literals(cell: str) -> dict[str, Any]:
    values = {}
    for statement in ast.parse(cell).body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                values[name] = ast.literal_eval(value)
    return values


def say(text: str) -> None:
    """Show a paragraph of Markdown. A reader's own text belongs in `show_table`, which escapes it."""
    display(Markdown(inspect.cleandoc(text)))


def listing(items: Iterable[object]) -> str:
    """The items as an English list: "a, b and c", or "none"."""
    *most, last = [str(item) for item in items] or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def show_table(
    table: pd.DataFrame,
    caption: str,
    formats: str | Mapping[Any, str | Callable[[Any], str]] | None = None,
    *,
    index: bool = True,
    folded: bool = False,
) -> None:
    """Show a table under a caption. `formats` is one format string, or one for each column."""
    styled = (
        table.style.format(formats, precision=2, thousands=",", na_rep="–", escape="html")
        .format_index(escape="html")
        .format_index(escape="html", axis="columns")
    )
    words = [name for name, kind in table.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
    styled = styled.set_properties(subset=words, **{"text-align": "left"})
    styled = styled.set_table_styles(
        [
            {"selector": "th.row_heading, th.index_name", "props": "text-align: left"},
            {
                "selector": "caption",
                "props": "caption-side: top; text-align: left; min-width: 20em",
            },
            *(
                {
                    "selector": f"th.col_heading.col{table.columns.get_loc(name)}",
                    "props": "text-align: left",
                }
                for name in words
            ),
        ]
    )
    if not index:
        styled = styled.hide(axis="index")
    # A name taken from the contents keeps the output the same from run to run.
    name = f"{zlib.crc32(caption.encode()):08x}"
    markup = styled.to_html(
        table_uuid=name, caption=html.escape(caption), table_attributes='class="dataframe"'
    )
    if folded:
        markup = f"<details><summary>Show all {len(table)} rows</summary>{markup}</details>"
    display(HTML(f'<div style="overflow-x: auto">{markup}</div>'))


def show_source(*objects: Any) -> None:
    """Show the package's own code for a function or class, rather than a copy of it."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(item)) for item in objects)
    display(Markdown(f"```python\n{code}```"))


def keep(name: str, value: float, tolerance: float) -> None:
    """Store a key figure in the notebook; a fresh run must agree within `tolerance`."""
    import scrapbook

    scrapbook.glue(name, {"value": float(value), "tolerance": tolerance}, encoder="json")
