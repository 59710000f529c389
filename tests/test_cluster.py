"""`--scheduler`, on a real Dask scheduler and two workers on loopback.

The workers run in a folder of their own, so the tests' relative paths mean nothing to them.
"""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pandas as pd
import psutil
import pytest
from distributed import Client
from joblib import Parallel, delayed
from processes import FIXTURE, PLAN, die_once, python, scores, thirds, wait_until

from symptomlab import dask_backend
from symptomlab.cases.backtest import backtest, recent_cutoffs
from symptomlab.cases.baselines import FlatLine
from symptomlab.cases.sweep import sweep
from symptomlab.cli import main
from symptomlab.datasets.simulate import simulate
from symptomlab.errors import InputError
from symptomlab.parallel import cluster, opened_once
from symptomlab.posts import detect
from symptomlab.results import Experiment, record

pytestmark = pytest.mark.skipif(os.name != "posix", reason="kills processes with SIGKILL")
TABLE = simulate(3, 150, seed=1).table[["date", "region", "cases", "cmnty_cli"]]
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        card = folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", 0, "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().endswith("}"), self.scheduler)
        self.address = json.loads(card.read_text())["address"]

    def _dask(self, *arguments):
        return python(
            "-m", "dask", *arguments, *PRIVATE, cwd=self.folder, output=subprocess.DEVNULL
        )

    def ask(self, question):
        with Client(self.address, set_as_default=False) as client:
            return client.run_on_scheduler(question)

    def fill(self, size):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = ["--nthreads", 1, "--no-nanny", "--local-directory", self.folder]
        while len(self.workers) < size:
            self.workers.append(self._dask("worker", self.address, *options))
        with Client(self.address, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == size)

    def killed(self):
        return sum(worker.poll() == -9 for worker in self.workers)


@contextmanager
def started(folder):
    dask = Cluster(folder)
    try:
        yield dask
    finally:
        for process in (*dask.workers, dask.scheduler):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster")) as dask:
        yield dask


@pytest.fixture
def dask(running):
    running.fill(2)
    return running


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def same_output(command, dask):
    assert main([*command.split(), "--out", "local.csv"]) == 0
    assert main([*command.split(), "--out", "far.csv", "--scheduler", dask.address]) == 0
    return Path("local.csv").read_bytes() == Path("far.csv").read_bytes()


def write_posts(count):
    shutil.copytree(FIXTURE, "model")
    words = ["cough", "fever", "i", "have", "a", "cold", "today"]
    texts = [" ".join(words[int(digit) % 7] for digit in str(n)) + f" {n}" for n in range(count)]
    pd.DataFrame({"id": range(count), "text": texts}).to_csv("posts.csv", index=False)


def test_with_no_address_nothing_is_started_and_dask_is_not_imported():
    code = """
import sys, psutil
from symptomlab.cases.backtest import backtest
from symptomlab.datasets.simulate import simulate
import symptomlab.posts.detect, symptomlab.results
backtest(simulate(2, 90).table.iloc[:, :4], ["2020-06-01", "2020-06-15"])
print({"dask", "distributed"} & set(sys.modules), psutil.Process().children())
"""
    assert python("-c", code).communicate()[0] == "set() []\n"


def test_plain_joblib_runs_on_both_workers_which_listen_on_loopback_alone(dask):
    def slow_pid():
        time.sleep(0.1)
        return os.getpid()

    with cluster(dask.address):
        pids = Parallel(1)(delayed(slow_pid)() for _ in range(8))
    assert set(pids) == {worker.pid for worker in dask.workers}
    for process in (dask.scheduler, *dask.workers):
        assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}


def test_the_backtest_command_gives_the_local_result_and_the_local_errors(dask, capsys):
    TABLE.to_csv("in.csv", index=False)
    assert same_output("backtest in.csv", dask)
    assert main(["backtest", "in.csv", "--cutoff", "2031-01-01", "--scheduler", dask.address]) == 1
    assert "No region has counts" in capsys.readouterr().err


def test_a_sweep_gives_the_local_scores(dask):
    given = TABLE[::2], TABLE[1::2], ["linear", "tree"], ["global", "local"], [0, 1], ["cmnty_cli"]
    pd.testing.assert_frame_equal(sweep(*given, scheduler=dask.address), sweep(*given, jobs=1))


def test_a_backtest_outlives_a_worker(dask, tmp_path):
    class Dying(FlatLine):
        def fit(self, table, cases):
            if len(table) > 300:  # at a late cut-off
                die_once(tmp_path / "died")
            return super().fit(table, cases)

    cutoffs = recent_cutoffs(TABLE, 14)
    far = backtest(TABLE, cutoffs, 14, {"flat": Dying(7)}, scheduler=dask.address)
    pd.testing.assert_frame_equal(far, backtest(TABLE, cutoffs, 14, {"flat": FlatLine(7)}))
    assert dask.killed() == 1


def test_a_recorded_run_outlives_a_worker(dask, tmp_path, monkeypatch):
    def run(seed, budget):
        if seed:
            die_once(tmp_path / "died")
        return thirds(seed, budget)

    experiments = [Experiment("toy", run, lambda: PLAN)]
    monkeypatch.setattr("symptomlab.cli.record._MODULES", ["processes"])
    monkeypatch.setattr("processes.EXPERIMENTS", experiments, raising=False)
    assert main(["record", "--out", "far", "--scheduler", dask.address]) == 0
    assert dask.killed() == 1
    record(experiments[0], tmp_path / "local")
    assert scores("far/toy.csv") == scores("local/toy.csv")


def test_detect_outlives_a_worker_and_sends_only_the_posts(dask, tmp_path, monkeypatch):
    write_posts(3000)
    monkeypatch.setattr(detect, "_PART_CHARACTERS", 25_000)
    monkeypatch.setattr(detect, "_PART_POSTS", 100)
    score, caller = detect._score, os.getpid()

    def dying(detector, texts):
        assert {type(text) for text in texts} == {str}
        if os.getpid() != caller and texts[0].endswith(" 1500"):
            die_once(tmp_path / "died")
        return score(detector, texts)

    monkeypatch.setattr(detect, "_score", dying)
    with monkeypatch.context() as patch:
        # By value, because the name `_score` now means another function.
        patch.setattr(score, "__qualname__", "unnamed")
        assert same_output("detect posts.csv --model model", dask)
    assert dask.killed() == 1
    far = pd.read_csv("far.csv")
    assert list(far["id"]) == list(range(3000))
    assert far["p_cough"].nunique() > 100


def test_detect_at_full_precision(dask):
    write_posts(50)
    assert same_output("detect posts.csv --model model --full-precision", dask)


def test_detect_reads_no_further_ahead_than_a_round(dask, monkeypatch):
    write_posts(3000)
    monkeypatch.setattr(detect, "_PART_CHARACTERS", 25_000)
    monkeypatch.setattr(detect, "_PART_POSTS", 100)
    parts, read, ahead = detect._parts, [], []
    monkeypatch.setattr(detect, "_parts", lambda *a: (read.append(1) or p for p in parts(*a)))
    monkeypatch.setattr(
        detect,
        "write_table",
        lambda done, _: ahead.extend(len(read) - n for n, _ in enumerate(done)),
    )
    detect.detect_file("posts.csv", "model", "out.csv", scheduler=dask.address)
    assert (len(ahead), max(ahead)) == (30, 8)


def test_a_folder_reaches_each_worker_once_even_a_later_one_and_is_removed(dask, tmp_path):
    def open_folder(folder):
        return (folder / "weights").read_text(), os.getpid(), uuid4()

    def slowly(opened):
        time.sleep(0.1)
        return opened()

    (tmp_path / "weights").write_text("heavy")
    with cluster(dask.address), opened_once(open_folder, tmp_path, ["weights"]) as opened:
        (tmp_path / "weights").unlink()
        dask.workers[0].kill()
        dask.workers[0].wait()
        dask.fill(2)
        seen = set(Parallel()(delayed(slowly)(opened) for _ in range(8)))
    assert sorted(s[:2] for s in seen) == sorted(("heavy", worker.pid) for worker in dask.workers)
    assert not list(dask.folder.rglob("weights"))


def test_a_killed_callers_folder_is_removed_by_the_next(dask, tmp_path):
    (tmp_path / "left").write_text("")
    code = f"""
import os, pathlib
from symptomlab.parallel import cluster, opened_once
with cluster({dask.address!r}), opened_once(str, pathlib.Path(), ["left"]):
    os.kill(os.getpid(), 9)
"""
    python("-c", code).communicate()
    assert len(list(dask.folder.rglob("left"))) == 2
    with cluster(dask.address), opened_once(str, tmp_path, []):
        assert not list(dask.folder.rglob("left"))


def test_a_worker_with_other_code_is_refused(dask, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/__init__.py").write_text("")
    monkeypatch.setattr("symptomlab.__spec__.origin", str(tmp_path / "other/__init__.py"))
    with pytest.raises(InputError, match="version of symptomlab"), cluster(dask.address):
        pass


@pytest.mark.parametrize("fault", ["closed", "silent", "empty", "malformed"])
def test_a_scheduler_that_does_not_answer(fault, monkeypatch, capsys):
    monkeypatch.setattr(dask_backend, "CONNECT_SECONDS", 0.5)
    TABLE.to_csv("in.csv", index=False)
    Path("out.csv").write_text("earlier")
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if fault == "silent":
            own.listen()
        place = f"127.0.0.1:{own.getsockname()[1]}"
        address = {"empty": "", "malformed": f"nonsense://{place}"}.get(fault, f"tcp://{place}")
        assert main(["backtest", "in.csv", "--out", "out.csv", "--scheduler", address]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "scheduler" in message
    assert address in message
    assert Path("out.csv").read_text() == "earlier"


def test_a_cluster_that_has_no_workers_or_loses_them_or_stops(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_backend, "REPLACEMENT_SECONDS", 0)
    with started(tmp_path) as dask:
        with monkeypatch.context() as patch:
            patch.setattr(dask_backend, "CONNECT_SECONDS", 2)
            with pytest.raises(InputError, match="has no workers"), cluster(dask.address):
                pass
        dask.fill(1)
        with pytest.raises(InputError, match="lost all its workers"), cluster(dask.address):
            Parallel()([delayed(die_once)(tmp_path / "died")])
        dask.fill(1)

        def stop_scheduler(pid):
            os.kill(pid, 9)
            time.sleep(60)

        with pytest.raises(InputError, match="has stopped"), cluster(dask.address):
            Parallel()([delayed(stop_scheduler)(dask.scheduler.pid)])
