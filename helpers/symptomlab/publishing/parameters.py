"""A chapter's parameters: read from its parameters cell, and checked before anything runs."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import yaml
from nbformat import NotebookNode
from pydantic import TypeAdapter, ValidationError

from symptomlab.errors import InputError

_TYPES: dict[str, Any] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": bool,
    "list[str]": list[str],
    "list[int]": list[int],
    "list[float]": list[float],
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    default: Any

    def parse(self, text: str) -> Any:
        """The value that `text` spells. A list is `a,b`, `[a, b]` or JSON."""
        value: Any = text
        if self.kind.startswith("list"):
            # BaseLoader leaves every item a string, so that the region NO does not become False.
            value = yaml.load(
                text if text.lstrip().startswith("[") else f"[{text}]", yaml.BaseLoader
            )
        return TypeAdapter(_TYPES[self.kind], config={"allow_inf_nan": False}).validate_python(
            value
        )

    def __str__(self) -> str:
        return f"{self.name} ({self.kind}, default {self.default!r})"


def declared_parameters(notebook: NotebookNode) -> dict[str, Parameter]:
    """The literals in the cell tagged `parameters`, typed by annotation or else by value."""
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    statements = [statement for cell in cells for statement in ast.parse(cell.source).body]
    return {parameter.name: parameter for parameter in map(_declared, statements)}


def _declared(statement: ast.stmt) -> Parameter:
    match statement:
        case ast.AnnAssign(target=ast.Name(name), annotation=annotation, value=ast.expr() as value):
            kind = ast.unparse(annotation)
        case ast.Assign(
            targets=[ast.Name(name)], value=ast.List([ast.Constant(first), *_]) as value
        ):
            kind = f"list[{type(first).__name__}]"
        case ast.Assign(targets=[ast.Name(name)], value=ast.Constant() | ast.UnaryOp() as value):
            kind = type(ast.literal_eval(value)).__name__
        case _:
            kind = ""
    if kind not in _TYPES:
        raise InputError(
            f"`{ast.unparse(statement)}` in the parameters cell must assign a literal of type "
            f"{', '.join(_TYPES)}. Annotate an empty list."
        )
    return Parameter(name, kind, ast.literal_eval(value))


def parse_parameters(notebook: NotebookNode, given: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Typed values for (name, text) pairs. A wrong name or type is refused with the valid ones."""
    declared = declared_parameters(notebook)
    valid = "Valid parameters:" + "".join(f"\n  {parameter}" for parameter in declared.values())
    values = {}
    for name, text in given:
        if name not in declared:
            hint = "".join(
                f" Did you mean {close}?" for close in get_close_matches(name, declared, 1)
            )
            raise InputError(f"There is no parameter {name!r}.{hint} {valid}")
        try:
            values[name] = declared[name].parse(text)
        except (ValidationError, yaml.YAMLError):
            raise InputError(
                f"{name} must be of type {declared[name].kind}, not {text!r}. {valid}"
            ) from None
    return values
