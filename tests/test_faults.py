"""Killed runs, runs at once, a full disk and input past the limits, all in real processes."""

import errno
import hashlib
import json
import os
import shutil
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import nbformat
import openpyxl
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from processes import COMMAND, FIXTURE, PLAN, kill, python, scores, thirds, wait_until

from symptomlab.cli import main
from symptomlab.datasets.simulate import simulate
from symptomlab.errors import InputError
from symptomlab.files import replacing, replacing_folder
from symptomlab.posts import detect
from symptomlab.publishing import build
from symptomlab.results import Experiment, record

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses SIGKILL, rlimits and /proc")
NO_ROOM = f"cannot be written: {os.strerror(errno.EFBIG)}."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYMPTOMLAB_CACHE", str(tmp_path / "cache"))


def finished(*processes):
    outputs = [process.communicate()[0] for process in processes]
    assert not any(process.returncode for process in processes), outputs
    return outputs


def drafts():
    return list(Path().rglob("*.draft*"))


def contents(path):
    files = [path] if (path := Path(path)).is_file() else path.rglob("*")
    return {file.relative_to(path): file.read_bytes() for file in files if file.is_file()}


def with_room(size):
    """Code after which no file can grow past `size` bytes. Writes fail as on a full disk."""
    return f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, ({size}, -1))\n"


TOGETHER = """
import os, pathlib, time
pathlib.Path(f"ready-{os.getpid()}").touch()
while len(list(pathlib.Path().glob("ready-*"))) < 2:
    time.sleep(0.01)
"""


# Drafts


def test_a_killed_writers_draft_is_cleared_but_not_a_live_ones_or_a_users_folder():
    code = """
import sys, time
from symptomlab.files import replacing
with replacing("out.csv") as draft:
    draft.write_text("half")
    print(flush=True)
    time.sleep(300)
"""
    Path("out.csv").write_text("earlier")
    Path(".draft-mine").mkdir()
    for _ in range(3):
        writer = python("-c", code)
        writer.stdout.readline()
        with replacing("other.csv") as draft:
            draft.write_text("")
        assert [file.read_text() for file in Path().glob(".draft-*/*/out.csv")] == ["half"]
        kill(writer)
    assert Path("out.csv").read_text() == "earlier"
    with replacing("out.csv") as draft:
        draft.write_text("later")
    assert drafts() == [Path(".draft-mine")]


def test_a_folder_comes_back_if_its_swap_was_killed_halfway():
    code = """
import os, pathlib
from symptomlab.files import replacing_folder
rename = pathlib.Path.rename
pathlib.Path.rename = lambda *paths: rename(*paths) and os.kill(os.getpid(), 9)
with replacing_folder(pathlib.Path("site")):
    pass
"""
    Path("site").mkdir()
    Path("site/page").write_text("earlier")
    python("-c", code).communicate()
    assert not Path("site").exists()
    with pytest.raises(ZeroDivisionError), replacing_folder(Path("site")):
        raise ZeroDivisionError
    assert Path("site/page").read_text() == "earlier"
    assert not drafts()


# Recorded runs

RECORD = """
import pathlib, time, processes
from symptomlab.cli import record
from symptomlab.results import Experiment

def run(seed, budget):
    with open("log", "a") as log:
        log.write(f"{seed}/{budget} ")
    while seed and pathlib.Path("hold").exists():
        time.sleep(0.01)
    return processes.thirds(seed, budget)

processes.EXPERIMENTS = [Experiment("toy", run, lambda: processes.PLAN)]
record._MODULES = ["processes"]
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    record(Experiment("toy", thirds, lambda: PLAN), folder := tmp_path_factory.mktemp("results"))
    return scores(folder / "toy.csv")


def test_a_killed_record_resumes_and_two_commands_share_its_table(undisturbed):
    def start(before=""):
        return python("-c", RECORD + before + COMMAND, "record", "--out", "results", "--jobs", 1)

    Path("hold").touch()
    table, log, first = Path("results/toy.csv"), Path("log"), start()
    wait_until(lambda: table.exists() and len(pd.read_csv(table)) == 6, first)
    wait_until(lambda: "1/1" in log.read_text(), first)
    kill(first)
    log.write_text("")
    both = [start(), start()]
    wait_until(lambda: log.read_text().count("1/1") == 2, both[0])
    Path("hold").unlink()
    finished(*both)
    assert "0/" not in log.read_text()
    assert scores(table) == undisturbed
    assert "0.30000000000000004,NA" in undisturbed
    assert not drafts()


def test_a_run_that_is_killed_is_reported_and_spares_the_finished_ones(tmp_path):
    def run(seed, budget):
        return os.kill(os.getpid(), 9) if seed else thirds(seed, budget)

    with pytest.raises(InputError, match="A run of toy was killed"):
        record(Experiment("toy", run, lambda: PLAN), tmp_path)
    assert list(pd.read_csv("toy.csv")["budget"].unique()) == ["1", "0.1", "none"]


# Training


@pytest.fixture
def train():
    from toys import make_encoder, make_posts

    make_encoder(Path("encoder"))
    make_posts().to_csv("posts.csv", index=False)
    return ["train", "--data", "posts.csv", "--encoder", "encoder", "--epochs", "12", "--out"]


def test_training_outlives_a_kill_and_a_full_disk_and_ends_the_same(train):
    # It keeps its state at every step, and is killed while writing the sixth.
    dying = """
import itertools, os, torch
from symptomlab.posts import checkpoints
checkpoints.SECONDS_BETWEEN, steps, save = 0, itertools.count(1), torch.save
torch.save = lambda *given: os.kill(os.getpid(), 9) if next(steps) == 6 else save(*given)
"""
    shutil.copytree(FIXTURE, "resumed")
    killed = python("-c", dying + COMMAND, *train, "resumed")
    assert killed.communicate()[0]
    assert killed.returncode == -9
    restarts = f"""
import resource, sys
from symptomlab.cli import main
from symptomlab.posts import checkpoints
from pathlib import Path
earlier = Path("resumed/model.safetensors").read_bytes()
# No room for the checkpoint, the tokenizer's files, the weights.
for room, seconds in [(10_000, 0), (1000, 60), (10_000, 60)]:
    checkpoints.SECONDS_BETWEEN = seconds
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
    assert main([*{train}, "resumed"]) == 1
    assert Path("resumed/model.safetensors").read_bytes() == earlier
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
print("With room")
sys.exit(main([*{train}, "resumed"]) or main([*{train}, "whole"]))
"""
    full, _, roomy = finished(python("-c", restarts))[0].partition("With room")
    assert full.count(os.strerror(errno.EFBIG)) + full.count("Is the disk full?") == 3
    assert full.count(f"resumed {NO_ROOM}") == 2
    resumed, _, whole = roomy.partition("Saved the detector")
    assert "(resumed)" in resumed
    assert " 5/12 " in resumed
    assert "(resumed)" not in whole
    assert contents("resumed") == contents("whole")
    assert not drafts() + list(Path().rglob("*.pt"))


def test_two_chapters_that_want_one_detector_train_it_once(train):
    code = f"""
from toys import make_posts
from symptomlab.posts import shelf
from symptomlab.posts.recipe import Recipe
fine_tune = shelf.fine_tune
shelf.fine_tune = lambda *given, **named: print("trained") or fine_tune(*given, **named)
{TOGETHER}
detector = shelf.train_once(make_posts(), "symptoms", Recipe("encoder"))
print(detector.predict_proba(["a cough"]).to_json())
"""
    one, other = finished(python("-c", code), python("-c", code))
    assert (one + other).count("trained") == 1
    assert one.splitlines()[-1] == other.splitlines()[-1]
    assert not drafts()


# Building

HELD = """
import pathlib, time
with open("log", "a") as log:
    log.write("{name}")
while "{name}" == "b" and pathlib.Path("hold").exists():
    time.sleep(0.01)
print("Chapter {name} ran", len(b"x" * {size}))
"""
# The toy book depends on nothing of the project's.
BUILD = """
import pathlib
from symptomlab.publishing import build
build.PACKAGE = build.DATA = pathlib.Path("data")
"""


@pytest.fixture
def book():
    Path("notebooks").mkdir()
    for name, size in [("a", 300_000_000), ("b", 1)]:
        cells = [new_markdown_cell(f"# {name}"), new_code_cell(HELD.format(name=name, size=size))]
        notebook = new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
        nbformat.write(notebook, f"notebooks/{name}.ipynb")
    Path("_config.yml").write_text("execute: {execute_notebooks: 'off'}")
    Path("_toc.yml").write_text(
        "format: jb-book\nroot: notebooks/a\nchapters:\n- file: notebooks/b\n"
    )
    return lambda before="": python("-c", BUILD + before + COMMAND, "build", "--dataset", "real")


def test_a_build_outlives_kills_a_second_build_and_a_full_disk(book):
    log = Path("log")
    Path("hold").touch()
    running = book()
    wait_until(lambda: log.exists() and log.read_text() == "ab", running)
    kill(running)
    Path("hold").unlink()

    both = [book(), book()]
    first = wait_until(lambda: next((b for b in both if is_rendering(b)), None), both[0])
    both.remove(first)
    kill(first)
    assert finished(*both)[0].count("unchanged, skipped") == 2
    assert log.read_text() == "abb"
    site = contents("_build/html")
    for name in "ab":
        assert f"Chapter {name} ran" in site[Path(f"notebooks/{name}.html")].decode()

    cramped = book(with_room(50_000))
    assert cramped.communicate()[0].endswith(f"_build/html {NO_ROOM}\n")
    assert contents("_build/html") == site
    assert not drafts()

    a, b = (json.loads(Path(f"_build/executed/real/{n}.usage.json").read_text()) for n in "ab")
    assert a["peak_memory_mb"] - b["peak_memory_mb"] == pytest.approx(300, abs=30)
    assert a["seconds"] > 0


def is_rendering(process):
    try:
        children = psutil.Process(process.pid).children()
        return any("jupyter_book" in " ".join(child.cmdline()) for child in children)
    except psutil.Error:
        return False


def test_benchmarks_and_drafts_are_no_input_of_a_chapter(tmp_path, monkeypatch):
    for name in ("PACKAGE", "DATA"):
        monkeypatch.setattr(build, name, tmp_path)
    before = build._digest_inputs(new_notebook(), "real")
    with replacing("results/methods.csv") as draft:
        draft.write_text("1")
        Path("results/benchmarks.csv").write_text("1")
        assert build._digest_inputs(new_notebook(), "real") == before
    assert build._digest_inputs(new_notebook(), "real") != before


# Downloads and replies

BODY = b"2020-01-01,5\n" * 10_000


class Origin(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(BODY[:50_000])
        self.server.halfway.wait(300)
        self.wfile.write(BODY[50_000:])

    def log_message(self, *_):
        pass


@pytest.fixture
def origin(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("SYMPTOMLAB_DATA", raising=False)
    monkeypatch.delenv("SYMPTOMLAB_OFFLINE", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Origin) as server:
        server.handle_error = lambda *_: None  # a client with no room hangs up
        url, digest = f"http://127.0.0.1:{server.server_port}/", hashlib.sha256(BODY).hexdigest()
        server.fetch = (
            "from symptomlab.datasets.public import PublicFile\n"
            f"PublicFile('a.csv', {url!r}, {digest!r}).fetch()"
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_with_no_room_keeps_nothing_and_two_at_once_keep_one_whole_file(origin):
    origin.halfway = threading.Barrier(1)
    assert os.strerror(errno.EFBIG) in python("-c", with_room(1000) + origin.fetch).communicate()[0]
    assert not contents("cache/data")
    origin.halfway = threading.Barrier(2)
    finished(python("-c", origin.fetch), python("-c", origin.fetch))
    assert contents("cache/data") == {Path("a.csv"): BODY}


def test_two_runs_share_the_replies_and_a_full_disk_spares_them():
    start = """
import os
from pydantic import create_model
from symptomlab.posts.llm.cache import ReplyCache
cache, Reply = ReplyCache("server"), create_model("Reply", text=str)
"""
    sharing = f"""{TOGETHER}
for turn in range(200):
    cache.put(str(turn % 2), Reply(text=str(os.getpid()) * 5000))
    assert cache.get(str(turn % 2), Reply)
pathlib.Path(f"done-{{os.getpid()}}").touch()
while len(list(pathlib.Path().glob("done-*"))) < 2:
    time.sleep(0.01)
{with_room(1000)}
try:
    cache.put("0", Reply(text="long" * 5000))
except OSError as error:
    print(error)
assert cache.get("0", Reply).text.isdigit()
"""
    for output in finished(python("-c", start + sharing), python("-c", start + sharing)):
        assert output.endswith(f".json {NO_ROOM}\n")
    assert len(contents("cache")) == 2


# A full disk, and the limits. One process runs many commands, because starting one takes seconds.

MANY = """
import contextlib, io, json, pathlib, re, resource, sys
from symptomlab.cli import main

def megabytes(name):
    return int(re.search(name + r":\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) / 1000

outcomes = {}
for command in sys.argv[1:]:
    pathlib.Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(io.StringIO()):
        status = main(command.split())
    outcomes[command] = status, said.getvalue(), megabytes("VmHWM") - before
print(json.dumps(outcomes))
"""


def outcomes(commands, before=""):
    """Each command's exit status, error output and added memory in MB."""
    return json.loads(finished(python("-c", before + MANY, *commands))[0].splitlines()[-1])


def test_every_command_reports_a_full_disk_and_leaves_the_earlier_output():
    table = simulate(3, 90, seed=1).table[["date", "region", "cases", "cmnty_cli"]]
    table.assign(cases=table["cases"].mask(table["date"] > "2020-06-20")).to_csv(
        "in.csv", index=False
    )
    pd.DataFrame({"text": [f"a cough {n}" for n in range(100)]}).to_csv("posts.csv", index=False)
    shutil.copytree(FIXTURE, "model")
    cells = [new_code_cell("print('x' * 5000)")]
    nbformat.write(
        new_notebook(cells=cells, metadata={"language_info": {"name": "python"}}), "a.ipynb"
    )
    Path("out").mkdir()
    for name in ("a.csv", "a.html", "a.ipynb"):
        Path("out", name).write_text("earlier")
    Path("out/toy.csv").write_text("seed,budget,note,format\n9,9," + "x" * 900 + ",1\n")
    earlier = contents("out")
    commands = {
        "estimate in.csv --out out/a.csv": "a.csv",
        "estimate in.csv --out out/a.csv --report out/a.html": "a.html",
        "backtest in.csv --out out/a.csv": "a.csv",
        "forecast in.csv --out out/a.csv": "a.csv",
        "detect posts.csv --model model --out out/a.csv": "a.csv",
        "audit --export out/a.csv": "a.csv",
        "audit --model model --report out/a.html": "a.html",
        "run a.ipynb --out out/a.ipynb": "a.ipynb",
        "record --out out --jobs 1": "toy.csv",
    }
    # The fonts' cache is made first, while there is room for it.
    before = "import matplotlib.font_manager\n" + RECORD + with_room(1000)
    for command, (status, said, _) in outcomes(commands, before).items():
        assert status == 1, command
        assert said.endswith(f"out/{commands[command]} {NO_ROOM}\n"), command
        assert ".draft" not in said
    Path("out/toy.lock").unlink(missing_ok=True)
    assert contents("out") == earlier


def test_input_past_each_limit_is_refused_in_little_memory():
    def days(name, last, regions=1, signals=0):
        header = ",".join(["date,region,cases", *(f"s{n}" for n in range(signals))])
        rows = [
            f"{day},r{region},{cases}" + ",1" * signals
            for region in range(regions)
            for day, cases in [("2000-01-01", 5), ("2000-01-02", 3), (last, "")]
        ]
        Path(name).write_text("\n".join([header, *rows]))

    days("days.csv", "2020-02-01")
    days("grid.csv", "2003-01-01", regions=5000)
    days("signals.csv", "2003-01-01", regions=1000, signals=30)
    days("small.csv", "2000-01-03")
    with Path("bytes.csv").open("w") as file:
        file.truncate(1_500_000_001)
    Path("lines.csv").write_text("date,cases\n" + "1,1\n" * 5_000_000)
    Path("cells.csv").write_text(",".join(f"c{n}" for n in range(200)) + "\n" + "1\n" * 700_000)
    pq.write_table(pa.table({"cases": pa.nulls(5_000_001, pa.int8())}), "lines.parquet")
    with (
        zipfile.ZipFile("bytes.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(201):
            sheet.write(bytes(1_000_000))
    workbook = openpyxl.Workbook()
    workbook.active.append(["date", "cases"])
    for row in range(2, 700):  # a format in the last column makes every cell before it count
        workbook.active.cell(row, 1, "2020-01-01")
        workbook.active.cell(row, 16_384).number_format = "0.0"
    workbook.save("cells.xlsx")
    Path("quoted.csv").write_text('date,cases\n2020-01-01,"' + "1" * 131_073 + '"\n')
    for name, size in [("post.csv", 100_001), ("prompt.csv", 10_001), ("short.csv", 5)]:
        Path(name).write_text("text,cough\n" + "a cough,1\n" * 300 + "a" * size + ",0\n")
    shutil.copytree(FIXTURE, "model")

    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as unused:
        llm = f"--endpoint http://127.0.0.1:{unused.server_port} --model m --timeout 1 --retries 0"
        limits = {
            "estimate days.csv": "7,320 days",
            "estimate grid.csv": "5,000,000 region-days",
            "estimate signals.csv": "30,000,000 days × regions × signals",
            "estimate bytes.csv": "limit is 1,500,000,000",
            "estimate lines.csv": "limit is 5,000,000",
            "estimate lines.parquet": "limit is 5,000,000",
            "estimate cells.csv": "limit is 125,000,000",
            "estimate bytes.xlsx": "workbook is 200,000,000",
            "estimate cells.xlsx": "10,000,000 cells",
            "estimate quoted.csv": "131,072 characters",
            "forecast small.csv --days 29": "28 days",
            "backtest small.csv --horizon 366": "365 days",
            "detect post.csv --model model": "line 302: the post is over 100,000",
            "train --data post.csv": "line 302: the post is over 100,000",
            f"llm classify prompt.csv {llm}": "line 302: the post is over 10,000",
            f"llm augment short.csv --method fewshot --count 100001 {llm}": "100,000",
        }
        results = outcomes([f"{command} --out out.csv" for command in limits])
    for limit, (command, (status, said, megabytes)) in zip(
        limits.values(), results.items(), strict=True
    ):
        assert (status, said.count("\n")) == (1, 1), (command, said)
        assert limit in said, command
        assert megabytes < 300, command
    assert not Path("out.csv").exists()


def test_detect_finds_a_fault_in_the_last_line_before_it_scores_a_post(monkeypatch, capsys):
    Path("posts.csv").write_text("text\n" + "a cough\n" * 10_000 + "a" * 100_001)
    monkeypatch.setattr(detect, "_score", lambda *_: pytest.fail("a post was scored"))
    assert main(["detect", "posts.csv", "--model", str(FIXTURE), "--out", "out.csv"]) == 1
    assert "line 10002" in capsys.readouterr().err


def test_detect_scores_few_long_posts_at_a_time(monkeypatch):
    posts = pd.DataFrame({"text": ["a" * 99_000] * 20 + ["a cough"] * 5000 + ["", "b" * 99_000]})
    posts.to_csv("posts.csv")
    parts = []

    def lengths(_, texts):
        parts.append(list(map(len, texts)))
        return pd.DataFrame({"p_length": parts[-1]})

    monkeypatch.setattr(detect, "_score", lengths)
    assert detect.detect_file("posts.csv", FIXTURE, "out.csv") == len(posts)
    assert max(map(sum, parts)) <= 600_000
    assert max(map(len, parts)) == 2000
    assert list(pd.read_csv("out.csv")["p_length"]) == list(posts["text"].str.len())
