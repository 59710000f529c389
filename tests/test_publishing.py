"""The build, on a toy book of one short chapter."""

import shutil
import subprocess
import sys

import nbformat
import papermill
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from symptomlab.cli import main
from symptomlab.errors import InputError
from symptomlab.lesson import Between, start
from symptomlab.paths import PROJECT
from symptomlab.publishing import build
from symptomlab.publishing.parameters import parse_parameters

PARAMETERS = """dataset = "real"  # a comment with = in it
regions: list[str] = []
sizes = [1, 2]
share = 0.5
seeds = 1
quick = True"""
COUNT_RUN = 'with open("runs", "a") as log:\n    log.write("x")\nprint(dataset, regions, quick)'


def chapter(code=COUNT_RUN, prose="Some $x^2$ prose."):
    cells = [
        new_markdown_cell(f"# A toy\n\n{prose}"),
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        new_code_cell(code),
    ]
    return new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("_ext", "_static"):
        shutil.copytree(PROJECT / "book" / folder, tmp_path / "book" / folder)
    shutil.copy(PROJECT / "_config.yml", tmp_path)
    (tmp_path / "book/index.md").write_text("# Front\n")
    (tmp_path / "_toc.yml").write_text(
        "format: jb-book\nroot: book/index\nchapters:\n- file: notebooks/01_toy\n"
    )
    (tmp_path / "notebooks").mkdir()
    nbformat.write(chapter(), path := tmp_path / "notebooks/01_toy.ipynb")
    return path


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("regions", "NO,01", ["NO", "01"]),
        ("regions", '["TX", "CA"]', ["TX", "CA"]),
        ("regions", "[]", []),
        ("sizes", "[3, 4]", [3, 4]),
        ("sizes", "3", [3]),
        ("share", "1", 1.0),
        ("quick", "false", False),
        ("dataset", "007", "007"),
    ],
)
def test_parameters_get_their_declared_type(name, text, value):
    parsed = parse_parameters(chapter(), [(name, text)])[name]
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    "given",
    ["seed 2", "seeds two", "seeds 1.5", "sizes [1,a]", "sizes [1", "quick perhaps", "share nan"],
)
def test_a_bad_parameter_is_refused_before_anything_runs(toy, tmp_path, capsys, given):
    (tmp_path / "out.ipynb").write_text("earlier")
    assert main(["run", "01", "-p", *given.split(), "--out", "out.ipynb"]) == 1
    message = capsys.readouterr().err
    assert given.split()[0] in message
    assert "regions (list[str], default [])" in message
    assert not (tmp_path / "runs").exists()
    assert (tmp_path / "out.ipynb").read_text() == "earlier"


def test_run_passes_typed_values_and_spares_the_source(toy, tmp_path):
    before = toy.read_bytes()
    assert (
        main(["run", str(toy), "-p", "regions", "TX", "-p", "quick", "no", "--out", "out.ipynb"])
        == 0
    )
    assert (
        nbformat.read(tmp_path / "out.ipynb", 4).cells[-1].outputs[0].text == "real ['TX'] False\n"
    )
    assert main(["run", str(toy), "--out", str(toy)]) == 1
    assert toy.read_bytes() == before


def test_a_failure_names_the_chapter_and_the_cell(toy, tmp_path, capsys):
    nbformat.write(chapter("ratio = 1 / 0"), toy)
    assert main(["run", "01", "-p", "seeds", "2", "--out", "out.ipynb"]) == 1
    assert "01_toy failed in cell 3, which starts `ratio = 1 / 0`" in capsys.readouterr().err
    assert not (tmp_path / "out.ipynb").exists()


@pytest.mark.parametrize(
    ("given", "cause"), [({"seed": 2}, "no parameter 'seed'"), ({"regions": "TX"}, "type list")]
)
def test_plain_papermill_cannot_slip_in_a_bad_parameter(toy, given, cause):
    nbformat.write(chapter("from symptomlab import lesson\nlesson.start(dataset)"), toy)
    with pytest.raises(papermill.PapermillExecutionError, match=cause):
        papermill.execute_notebook(toy, None, given, kernel_name="python3", progress_bar=False)


def test_values_are_checked_with_the_valid_ones_listed():
    with pytest.raises(InputError, match=r"models cannot be 'c'\. Valid: a, b"):
        start("real", models=(["a", "c"], ["a", "b"]))
    with pytest.raises(InputError, match="from 0 to 1"):
        start("real", split=(80, Between(0, 1)))
    with pytest.raises(InputError, match="practise"):
        start("practise")


def test_a_chapter_runs_again_only_when_its_inputs_change(toy, tmp_path, monkeypatch):
    for name in ("PACKAGE", "DATA"):
        (tmp_path / name).mkdir()
        monkeypatch.setattr(build, name, tmp_path / name)

    def runs(dataset="practice"):
        notebook = build.executed(toy, dataset)
        assert notebook.cells[-1].outputs[0].text.startswith(dataset)
        assert notebook.cells[0].source == nbformat.read(toy, 4).cells[0].source
        return len((tmp_path / "runs").read_text())

    assert [runs(), runs()] == [1, 1]
    nbformat.write(chapter(prose="Edited."), toy)
    assert runs() == 1
    nbformat.write(chapter(COUNT_RUN + "\n# edited"), toy)
    assert runs() == 2
    (tmp_path / "PACKAGE/new.py").write_text("")
    assert runs() == 3
    (tmp_path / "DATA/new.csv").write_text("")
    assert [runs(), runs("real"), runs()] == [4, 5, 5]


def test_without_data_the_practice_edition_is_built_and_warnings_are_errors(
    toy, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("SYMPTOMLAB_OFFLINE", "1")
    monkeypatch.setenv("SYMPTOMLAB_DATA", str(tmp_path))
    monkeypatch.setenv("SYMPTOMLAB_CACHE", str(tmp_path))
    before = toy.read_bytes()
    assert main(["build"]) == 0
    assert "practice edition" in capsys.readouterr().err
    assert toy.read_bytes() == before
    page = tmp_path / "_build/html/notebooks/01_toy.html"
    assert "<math" in page.read_text()
    for path in (page, tmp_path / "_build/html/book/index.html"):
        assert "Practice edition" in path.read_text()

    nbformat.write(chapter(prose="A [broken link](nowhere.md)."), toy)
    assert main(["build"]) == 1
    assert "nowhere.md" in capsys.readouterr().err
    assert "<math" in page.read_text()


def test_imports_stay_light():
    code = """
import sys
from symptomlab.cli import main
assert "pandas" not in sys.modules
import symptomlab.cases.reproduction
assert not any(name.startswith("symptomlab.posts.s") for name in sys.modules)
import symptomlab.posts.experiments
assert not {"torch", "tensorflow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
