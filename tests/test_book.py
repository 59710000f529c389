"""The real chapters: their stored outputs, and fresh runs on both kinds of data."""

import os
import re
import subprocess
import symtable
import sys
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import scrapbook

from symptomlab.datasets.posts import load_posts, load_supplementary
from symptomlab.paths import PROJECT
from symptomlab.publishing.build import chapters, executed
from symptomlab.publishing.execute import code_digest, read_notebook
from symptomlab.publishing.exercises import exercises, has_tag
from symptomlab.publishing.parameters import declared_parameters

each_chapter = pytest.mark.parametrize("path", chapters(PROJECT), ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def sentences(notebook):
    shown = [output.get("data", {}).get("text/markdown", "") for output in outputs(notebook)]
    return "\n".join(text for text in shown if not text.startswith("```"))


def key_figures(notebook):
    return scrapbook.models.Notebook(notebook).scraps.data_dict


def assert_clean(notebook):
    assert [output.text for output in outputs(notebook) if output.output_type == "stream"] == []
    assert not re.search(r"\b(nan|inf)\b", sentences(notebook))
    # Each solution passed its check, or the run would have stopped. A NameError is no verdict.
    assert len(notebook.metadata.blanks) == len(exercises(notebook))
    assert not {"passed", "NameError"} & set(notebook.metadata.blanks)


def names(code):
    """The global names that `code` binds, and those that it reads from elsewhere."""
    scopes = [top := symtable.symtable(code, "cell", "exec")]
    for scope in scopes:
        scopes.extend(scope.get_children())
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    read = {
        s.get_name() for t in scopes for s in t.get_symbols() if s.is_global() and s.is_referenced()
    }
    return bound, read - bound


@each_chapter
def test_stored_outputs_come_from_the_present_code_on_real_data(path):
    notebook = read_notebook(path)
    assert notebook.metadata.get("symptomlab") == {
        "code": code_digest(notebook),
        "parameters": {},
    }, f"run `symptomlab refresh {path.stem}`"
    assert declared_parameters(notebook)["dataset"].default == "real"
    assert key_figures(notebook)
    assert_clean(notebook)
    assert path.stat().st_size < 1_000_000
    assert path.stem in (PROJECT / "_toc.yml").read_text()


@each_chapter
def test_each_exercise_can_be_done_and_checked_on_its_own(path):
    notebook = read_notebook(path)
    found = exercises(notebook)
    assert 2 <= len(found) == sum(has_tag(cell, "solution") for cell in notebook.cells) <= 4
    own, private = (
        set(),
        set(),
    )  # the chapter's names, and those that only a solution or check binds
    for position, cell in enumerate(notebook.cells):
        if cell.cell_type != "code":
            continue
        bound, read = names(cell.source)
        assert not has_tag(cell, "raises-exception")
        if position in found:
            answers = set(found[position].answers)
            assert answers, "the task must name in backticks what the solution defines"
            assert not answers & (own | private), "an answer needs a new name"
        if position - 1 in found:
            assert "assert " in cell.source
            assert answers <= read, "the check must judge every answer"
            read -= answers
        assert not read & (private - own), f"cell {position + 1} needs a cell that a student lacks"
        (private if {position, position - 1} & found.keys() else own).update(bound)


@each_chapter
def test_a_chapter_describes_its_figures_and_stores_no_widget(path):
    assert "application/vnd.jupyter.widget" not in path.read_text(encoding="utf-8")
    for cell in read_notebook(path).cells:
        figures = [o for o in cell.get("outputs", []) if "image/png" in o.get("data", {})]
        assert len(figures) == (
            "image" in cell.metadata.get("mystnb", {})
        )  # one figure, with its alt text


@pytest.mark.real_data
def test_no_chapter_shows_a_public_post():
    public = pd.concat([*load_posts(), load_supplementary()])["text"].str.strip()
    public = public[public.str.split().str.len() > 6]
    stored = "".join(str(read_notebook(path).cells) for path in chapters(PROJECT))
    assert [text for text in public if text in stored] == []


@pytest.fixture
def installed(tmp_path_factory):
    """The environment of a package that went from the checkout to an sdist, and so to a wheel."""
    folder = tmp_path_factory.mktemp("installed")
    hatchling = [sys.executable, "-m", "hatchling", "build", "--directory", folder, "--target"]
    subprocess.run([*hatchling, "sdist"], cwd=PROJECT, check=True)
    with tarfile.open(sdist := next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    subprocess.run(
        [*hatchling, "wheel"], cwd=folder / sdist.name.removesuffix(".tar.gz"), check=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    (folder / "site/symptomlab/_project/book/_from_the_wheel").touch()
    return os.environ | {"PYTHONPATH": str(folder / "site")}


@pytest.mark.book
def test_a_wheel_lays_out_a_book_that_jupyter_book_alone_renders(tmp_path, installed):
    for program, *arguments in (["symptomlab", "new"], ["jupyter-book", "build", "-W", "-q"]):
        command = [Path(sys.executable).with_name(program), *arguments, "."]
        subprocess.run(command, cwd=tmp_path, env=installed, check=True)
    assert (tmp_path / "book/_from_the_wheel").exists()
    page = (tmp_path / "_build/html/notebooks/03_global_and_local.html").read_text(encoding="utf-8")
    assert re.search(r">826\.05</td>\s*<td[^>]*>826\.05<", page)
    assert not re.search(r'<script[^>]+src="https?://', page)


@pytest.mark.book
@pytest.mark.real_data
@each_chapter
def test_a_fresh_run_gives_the_stored_key_figures(path):
    notebook = executed(path, "real")
    assert_clean(notebook)
    stored, fresh = key_figures(read_notebook(path)), key_figures(notebook)
    assert fresh.keys() == stored.keys()
    for name, figure in stored.items():
        assert fresh[name]["value"] == pytest.approx(figure["value"], abs=figure["tolerance"]), name


@pytest.mark.book
@each_chapter
def test_a_chapter_runs_on_practice_data_alone(path, tmp_path, monkeypatch):
    monkeypatch.setenv("SYMPTOMLAB_DATA", str(tmp_path))
    monkeypatch.setenv("SYMPTOMLAB_OFFLINE", "1")
    notebook = executed(path, "practice")
    assert_clean(notebook)
    assert "Practice edition" in sentences(notebook)
