"""Exercises, the copies for a class, the bundle and the doctor."""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import nbclient
import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from symptomlab.cli import main
from symptomlab.datasets import public
from symptomlab.paths import PROJECT
from symptomlab.posts import shelf
from symptomlab.posts.detector import Detector
from symptomlab.posts.recipe import SMALL_ENCODER
from symptomlab.publishing import doctor, supplies
from symptomlab.publishing.build import chapters
from symptomlab.publishing.execute import execute, read_notebook
from symptomlab.publishing.exercises import Exercise, exercises, has_tag

TINY_DETECTOR = Path(__file__).parent / "fixtures" / "detector-format-1"


def exercise(task, solution, check):
    return [
        new_markdown_cell(task),
        new_code_cell(solution, metadata={"tags": ["solution", "hide-cell"]}),
        new_code_cell(check, metadata={"tags": ["check", "hide-cell"]}),
    ]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A book of one chapter, whose last self-check cannot fail."""
    monkeypatch.chdir(tmp_path)
    for folder in ("book", "notebooks"):
        Path(folder).mkdir()
    Path("_toc.yml").touch()
    cells = [
        new_code_cell('dataset = "real"  # or "practice"', metadata={"tags": ["parameters"]}),
        *exercise("Find `total`.", "total = sum(range(4))\nprint(total)", "assert total == 6"),
        *exercise("Write `twice(x)`.", "def twice(x):\n    return 2 * x", "assert twice(2) == 4"),
        *exercise("Find `anything`.", "anything = 1", "assert anything"),
    ]
    nbformat.write(new_notebook(cells=cells), path := Path("notebooks/01_toy.ipynb"))
    return path


def test_a_blank_names_only_what_the_task_asks_for():
    task = "From `rows`, find `low` and `high` with `f(a, b)`. Ignore `n` and `pd`."
    solution = (
        "import pandas as pd\nstep = 1\nlow, high = [n for n in rows]\ndef f(a, b=2):\n    rows = 1"
    )
    assert Exercise(task, solution, "").blank == (
        'low = ...\n\nhigh = ...\n\ndef f(a, b=2):\n    raise NotImplementedError("Write f first.")'
    )


def test_a_run_tries_the_blanks_and_leaves_no_cell_behind(toy):
    notebook = execute(toy, {})
    assert notebook.metadata.blanks == ["AssertionError", "NotImplementedError", "passed"]
    assert [c.source for c in notebook.cells] == [c.source for c in read_notebook(toy).cells]


def test_a_student_copy_runs_to_the_end_and_judges_each_answer(toy):
    assert main(["workshop", "--out", "class", "--dataset", "practice"]) == 0
    notebook = read_notebook("class/student" / toy)
    assert notebook.cells[0].source == 'dataset = "practice"  # or "practice"'
    notebook.cells[5].source = "def twice(x):\n    return x + x"
    nbclient.execute(notebook)  # like JupyterLab, and unlike papermill, it heeds the cells' tags
    first, second, third = (c.outputs[0] for c in notebook.cells if has_tag(c, "check"))
    assert (first.evalue, second.text) == ("Give total a value first.", "That passes.\n")
    assert third.output_type == "error"


def test_copies_that_exist_are_never_touched(toy, capsys):
    assert main(["workshop", "--out", "class"]) == 0
    (mine := "class/student" / toy).write_text("my work")
    assert main(["workshop", "--out", "class"]) == 1
    assert "already has student, instructor" in capsys.readouterr().err
    Path("class/instructor").rename("class/last-year")
    assert main(["workshop", "--out", "class"]) == 0
    assert ("class/instructor" / toy).exists()
    assert mine.read_text() == "my work"


def test_a_solution_with_no_check_stops_the_copy_rather_than_leak(toy, capsys):
    notebook = read_notebook(toy)
    del notebook.cells[3]
    nbformat.write(notebook, toy)
    assert main(["workshop", "--out", "class"]) == 1
    assert "01_toy.ipynb: the solution in cell 3 needs" in capsys.readouterr().err
    assert not Path("class/student").exists()


def test_the_real_copies_hide_or_show_the_solutions_and_keep_their_links(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["workshop", "--out", "."]) == 0
    for path in chapters(PROJECT):
        source, student, instructor = (
            read_notebook(root / "notebooks" / path.name)
            for root in (PROJECT, Path("student"), Path("instructor"))
        )
        nbformat.validate(student)
        for position, found in exercises(source).items():
            blank, check = student.cells[position : position + 2]
            assert blank.source == f"# Your answer\n{found.blank}"
            assert found.check in check.source
            assert blank.outputs == check.outputs == []
            assert instructor.cells[position].outputs == source.cells[position].outputs
            for cell in (blank, check, *instructor.cells[position : position + 2]):
                assert "jupyter" not in cell.metadata
        for made in Path().glob(f"*/notebooks/{path.name}"):
            assert_links_work(made, "\n".join(cell.source for cell in student.cells))
    for page in Path().glob("*/book/*.md"):
        assert_links_work(page, text := page.read_text(encoding="utf-8"))
        assert "{include}" not in text
        assert not text.startswith("---\ntemplate: true")


def assert_links_work(path, text):
    for link in re.findall(r"\]\(([\w./-]+\.\w+)(?:#[^)]*)?\)", text):
        assert (path.parent / link).exists(), f"{path}: {link}"


@pytest.fixture
def machine(toy, tmp_path, monkeypatch):
    """Caches that hold a stand-in for the encoder and for a public file, and private things."""
    hub, cache, data = tmp_path / "hub", tmp_path / "cache", tmp_path / "data"
    model = hub / f"models--{SMALL_ENCODER.replace('/', '--')}"
    for folder in (model / "refs", model / "snapshots/abc", cache / "detectors/private", data):
        folder.mkdir(parents=True)
    (hub / "models--private").mkdir()
    (model / "refs/main").write_text("abc")
    for file in TINY_DETECTOR.iterdir():
        (model / "snapshots/abc" / file.name).symlink_to(file)
    (data / "a.csv").write_text("x")
    (data / "private.csv").touch()
    file = public.PublicFile("a.csv", "nowhere", public.pooch.file_hash(data / "a.csv"))
    monkeypatch.setattr(public, "FILES", {"a.csv": file})
    monkeypatch.setattr("symptomlab.publishing.bundle.FILES", public.FILES)
    monkeypatch.setattr(public.pooch, "retrieve", lambda *_, **__: pytest.fail("a download"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=8e9, available=4e9))
    monkeypatch.setattr(doctor, "DISK_GB", 0)
    monkeypatch.setenv("SYMPTOMLAB_CACHE", str(cache))
    monkeypatch.setenv("SYMPTOMLAB_DATA", str(data))
    monkeypatch.delenv("SYMPTOMLAB_OFFLINE", raising=False)
    return SimpleNamespace(model=model, cache=cache, data=data)


def test_a_bundle_works_after_a_move_and_holds_nothing_private(toy, machine, monkeypatch):
    monkeypatch.setattr(shelf, "fine_tune", lambda *_, finish: finish(Detector.load(TINY_DETECTOR)))
    assert main(["workshop", "--out", "class", "--bundle", "--dataset", "practice"]) == 0
    bundle = Path("class").rename("elsewhere") / "bundle"
    assert len(list(bundle.glob("cache/detectors/*/model.safetensors"))) == 2
    assert not (bundle / "data").exists()
    assert not any("private" in path.name or path.is_symlink() for path in bundle.rglob("*"))
    done = subprocess.run(
        [sys.executable, bundle / "start.py", "doctor", "--dataset", "practice"],
        env=os.environ | {"HF_HOME": "none"},
        capture_output=True,
        text=True,
    )
    assert re.search("ok +Encoder", done.stdout)
    assert re.search(r"ok +Cache .*elsewhere.bundle.cache", done.stdout)


def test_a_bundle_of_real_data_carries_its_terms(toy, machine, monkeypatch):
    monkeypatch.setattr(supplies, "fetch_detectors", lambda dataset: [])
    assert main(["workshop", "--out", ".", "--bundle"]) == 0
    assert [path.name for path in Path("bundle/data").iterdir()] == ["a.csv"]
    assert "Non-commercial" in Path("bundle/TERMS.md").read_text(encoding="utf-8")
    assert Path("bundle/.gitignore").read_text() == "*\n"


def test_the_doctor_passes_a_ready_machine(machine, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "_version", lambda name: "1.0")
    monkeypatch.setattr(metadata, "requires", lambda _: ["a>=1", "b>=2; extra == 'test'"])
    assert main(["doctor"]) == 0
    assert capsys.readouterr().out.endswith("Ready.\n")
    assert "SYMPTOMLAB_OFFLINE" not in os.environ


FAULTS = {
    "Python .*Install Python 4.0": lambda m, patch: patch.setattr(doctor, "PYTHON", (4, 0)),
    'Libraries +pandas is .*; absent is missing.*install "pandas>=99" "absent"': lambda m, patch: (
        patch.setattr(metadata, "requires", lambda _: ["pandas>=99", "absent"])
    ),
    "JupyterLab .*install jupyterlab": lambda m, patch: patch.setattr(
        doctor, "_version", lambda _: None
    ),
    "Memory +8 GB.*16 GB": lambda m, patch: patch.setattr(doctor, "MEMORY_GB", 16),
    "Memory +could not be checked": lambda m, patch: patch.setitem(sys.modules, "psutil", None),
    "Cache .*Set SYMPTOMLAB_CACHE": lambda m, patch: patch.setenv(
        "SYMPTOMLAB_CACHE", str(m.data / "a.csv")
    ),
    "Disk .*another disk": lambda m, patch: patch.setattr(doctor, "DISK_GB", 10**9),
    "Data +1 of the 1 .*symptomlab fetch": lambda m, patch: (m.data / "a.csv").unlink(),
    "Data +a.csv .*not the published": lambda m, patch: (m.data / "a.csv").write_text("edited"),
    "Encoders .*symptomlab fetch": lambda m, patch: (
        m.model / "snapshots/abc/model.safetensors"
    ).unlink(),
}


@pytest.mark.parametrize("report", FAULTS)
def test_the_doctor_names_a_fault_and_its_fix(machine, monkeypatch, capsys, report):
    FAULTS[report](machine, monkeypatch)
    assert main(["doctor"]) == 1
    assert re.search(f"FIX {report}", capsys.readouterr().out, re.DOTALL)


def test_every_chapter_s_encoder_is_needed(toy, machine, capsys):
    notebook = read_notebook(toy)
    notebook.cells[0].source += '\nencoder = "some/other"'
    nbformat.write(notebook, toy)
    assert main(["doctor"]) == 1
    assert "lack some/other\n" in capsys.readouterr().out


def test_fetch_leaves_the_shared_detectors_in_the_cache(machine, monkeypatch):
    monkeypatch.setattr(shelf, "fine_tune", lambda *_, finish: finish(Detector.load(TINY_DETECTOR)))
    assert main(["fetch", "--dataset", "practice"]) == 0
    assert len(list(machine.cache.glob("detectors/*/model.safetensors"))) == 2


def test_new_shares_a_folder_but_replaces_nothing(tmp_path, capsys):
    (tmp_path / ".venv").mkdir()
    assert main(["new", str(tmp_path)]) == 0
    assert [path.name for path in tmp_path.glob(".*")] == [".venv"]
    (page := tmp_path / "book/index.md").write_text("mine")
    assert main(["new", str(tmp_path)]) == main(["new", str(page)]) == 1
    assert "already has notebooks" in capsys.readouterr().err
    assert page.read_text() == "mine"
