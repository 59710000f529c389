"""Student and instructor copies of the chapters, made from the one source."""

import copy
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from symptomlab.errors import InputError
from symptomlab.files import replacing_folder
from symptomlab.publishing import templates
from symptomlab.publishing.build import chapters
from symptomlab.publishing.bundle import write_bundle
from symptomlab.publishing.execute import read_notebook, write_notebook
from symptomlab.publishing.exercises import exercises, has_tag
from symptomlab.publishing.layout import copy_folder

_INCLUDE = re.compile(r"^```\{include\} (\S+)\n```$", re.MULTILINE)
# Run All then goes on past an exercise that is not done yet.
_MAY_FAIL = "raises-exception"


def make_workshop(root: Path, out: Path, dataset: str, *, bundle: bool) -> list[Path]:
    """Write the folders that `out` lacks, and return them. One that exists is never touched."""
    if out.is_file():
        raise InputError(f"{out} is a file; name a folder for the workshop.")
    writers: dict[str, Callable[[Path], None]] = {
        "student": partial(_write_copies, root, student_copy, dataset),
        "instructor": partial(_write_copies, root, instructor_copy, dataset),
    }
    if bundle:
        writers["bundle"] = partial(write_bundle, root, dataset)
    if not (missing := [name for name in writers if not (out / name).exists()]):
        raise InputError(
            f"{out} already has {', '.join(writers)}, which may hold someone's work. "
            "Name another folder, or delete those that you want made again."
        )
    for name, write in writers.items():
        if name in missing:
            with replacing_folder(out / name) as draft:
                write(draft)
        else:
            print(f"{out / name} exists, and is left as it is.", file=sys.stderr)
    return [out / name for name in missing]


def student_copy(chapter: NotebookNode) -> NotebookNode:
    """The chapter with a blank in place of each solution, and its self-checks in view."""
    notebook = copy.deepcopy(chapter)
    found = exercises(notebook)
    for position, cell in enumerate(notebook.cells):
        if not has_tag(cell, "solution"):
            continue
        if position not in found or not found[position].answers:
            raise InputError(
                f"the solution in cell {position + 1} needs a task before it, which names in "
                "backticks what it defines, and a cell tagged `check` after it."
            )
        exercise = found[position]
        guards = "".join(
            f'assert {name} is not ..., "Give {name} a value first."\n'
            for name, arguments in exercise.answers.items()
            if arguments is None
        )
        sources = {
            "answer": f"# Your answer\n{exercise.blank}",
            "check": f'# Self-check\n{guards}{exercise.check}\nprint("That passes.")',
        }
        for at, (tag, source) in enumerate(sources.items(), start=position):
            notebook.cells[at] = new_code_cell(source, metadata={"tags": [tag, _MAY_FAIL]})
    for key in ("symptomlab", "blanks"):  # they describe a run of other code
        notebook.metadata.pop(key, None)
    return notebook


def instructor_copy(chapter: NotebookNode) -> NotebookNode:
    """The chapter with its solutions and self-checks unfolded."""
    notebook = copy.deepcopy(chapter)
    for cell in notebook.cells:
        if has_tag(cell, "solution") or has_tag(cell, "check"):
            cell.metadata.pop("jupyter", None)
            cell.metadata.tags = [tag for tag in cell.metadata.tags if tag != "hide-cell"]
    return notebook


def _write_copies(
    root: Path, convert: Callable[[NotebookNode], NotebookNode], dataset: str, folder: Path
) -> None:
    for path in chapters(root):
        chapter = read_notebook(path)
        try:
            notebook = convert(chapter)
        except (InputError, SyntaxError) as error:
            raise InputError(f"{path}: {error}") from None
        if dataset != "real":
            _switch_dataset(notebook, dataset)
        write_notebook(notebook, folder / "notebooks" / path.name)
    copy_folder(root / "book", folder / "book")  # the chapters link to these pages
    for page in (folder / "book").rglob("*.md"):
        page.write_text(_as_plain_page(root / page.relative_to(folder)), encoding="utf-8")


def _switch_dataset(notebook: NotebookNode, dataset: str) -> None:
    """Change the default, and drop the outputs, which came from the real data."""
    for cell in notebook.cells:
        if has_tag(cell, "parameters"):
            cell.source = re.sub(r'(?m)^(dataset\b.*?= )"real"', rf'\1"{dataset}"', cell.source)
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)


def _as_plain_page(path: Path) -> str:
    """The page with what the site would fill in, since JupyterLab shows only what a file holds."""
    text = path.read_text(encoding="utf-8")
    if text.startswith(templates.MARK):
        text = templates.fill(text.removeprefix(templates.MARK), templates.page_values())
    return _INCLUDE.sub(lambda match: (path.parent / match[1]).read_text(encoding="utf-8"), text)
