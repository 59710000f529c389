"""The real chapters: their stored outputs, and fresh runs on both kinds of data."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import scrapbook

from symptomlab.datasets.posts import load_posts, load_supplementary
from symptomlab.paths import PROJECT
from symptomlab.publishing.build import chapters, executed
from symptomlab.publishing.execute import code_digest, read_notebook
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
def test_a_chapter_has_exercises_and_describes_its_figures(path):
    cells = read_notebook(path).cells
    solutions = [cell.source for cell in cells if "solution" in cell.metadata.get("tags", [])]
    assert 2 <= len(solutions) <= 4
    assert all("assert " in source for source in solutions)
    for cell in cells:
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


@pytest.mark.book
def test_jupyter_book_alone_renders_the_stored_outputs(tmp_path):
    for name in ("book", "notebooks", "data"):
        shutil.copytree(PROJECT / name, tmp_path / name)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(PROJECT / name, tmp_path)
    subprocess.run(
        [Path(sys.executable).with_name("jupyter-book"), "build", "-W", "-q", tmp_path], check=True
    )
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
