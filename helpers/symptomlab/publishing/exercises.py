"""A chapter's exercises, and the blanks that stand for their solutions.

An exercise is three cells: a task in Markdown, which names in backticks what the answer must
define; a cell tagged `solution`, which defines it; and a cell tagged `check`, which judges it.
"""

import ast
import copy
import re
from dataclasses import dataclass
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

_TRIAL = "trial-of-blanks"


@dataclass(frozen=True)
class Exercise:
    task: str
    solution: str
    check: str

    @property
    def answers(self) -> dict[str, str | None]:
        """The names to define, in the task's order, each with its arguments if it is a function."""
        defined: dict[str, str | None] = {}
        pending: list[ast.AST] = [ast.parse(TransformerManager().transform_cell(self.solution))]
        while pending:
            match node := pending.pop():
                case ast.FunctionDef(name=name, args=arguments):
                    defined[name] = ast.unparse(arguments)
                case ast.ClassDef(name=name) | ast.Name(name, ast.Store()):
                    defined[name] = None
                case ast.comprehension():  # its variables are its own
                    pass
                case _:
                    pending.extend(ast.iter_child_nodes(node))
        named = re.findall(r"`(\w+)(?:\([^`]*\))?`", self.task)
        return {name: defined[name] for name in named if name in defined}

    @property
    def blank(self) -> str:
        """What a student starts from."""
        return "\n\n".join(
            f"{name} = ..."
            if arguments is None
            else f'def {name}({arguments}):\n    raise NotImplementedError("Write {name} first.")'
            for name, arguments in self.answers.items()
        )


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def exercises(notebook: NotebookNode) -> dict[int, Exercise]:
    """The exercises that have all three cells, by the position of their solution."""
    cells = notebook.cells
    return {
        position: Exercise(task.source, solution.source, check.source)
        for position, (task, solution, check) in enumerate(
            zip(cells, cells[1:], cells[2:], strict=False), start=1
        )
        if task.cell_type == "markdown"
        and has_tag(solution, "solution")
        and has_tag(check, "check")
    }


def with_trial(notebook: NotebookNode) -> NotebookNode:
    """A copy with a last cell that tries each check on its blank, while the kernel is still up."""
    notebook = copy.deepcopy(notebook)
    if found := list(exercises(notebook).values()):
        code = f"from {__name__} import Exercise, try_blanks\ntry_blanks({found!r}, globals())"
        notebook.cells.append(new_code_cell(code, metadata={"tags": [_TRIAL]}))
    return notebook


def try_blanks(found: list[Exercise], namespace: dict[str, Any]) -> None:
    """Display, for each exercise, "passed" or the name of the error that its blank gives."""
    from IPython.display import display

    verdicts = []
    for exercise in found:
        try:
            exec(f"{exercise.blank}\n{exercise.check}", dict(namespace))
            verdicts.append("passed")
        except Exception as error:
            verdicts.append(type(error).__name__)
    display({"application/json": verdicts}, raw=True)


def end_trial(notebook: NotebookNode) -> None:
    """Remove the cell that `with_trial` added, and keep its verdicts in the metadata."""
    notebook.metadata.pop("blanks", None)
    if notebook.cells and has_tag(notebook.cells[-1], _TRIAL):
        shown = [output.get("data", {}) for output in notebook.cells.pop().outputs]
        notebook.metadata["blanks"] = [
            data["application/json"] for data in shown if "application/json" in data
        ][-1]
