"""Real processes for the cluster and fault tests, and tasks that kill the one they run in."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

FIXTURE = Path(__file__).parent / "fixtures/detector-format-2"
COMMAND = "import sys\nfrom symptomlab.cli import main\nsys.exit(main(sys.argv[1:]))"


def python(*arguments, cwd=None, output=subprocess.PIPE):
    """Start Python on one thread, able to import the tests' own modules."""
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": path.strip(os.pathsep), "OMP_NUM_THREADS": "1"},
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
    )


def wait_until(condition, process=None):
    deadline = time.monotonic() + 300  # only so that a broken test ends
    while not (value := condition()):
        assert process is None or process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def kill(process):
    """SIGKILL for this process alone. Whatever it started must then end by itself."""
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    try:
        wait_until(lambda: not any(map(_is_alive, children)))
    finally:
        for child in filter(_is_alive, children):
            child.kill()
        process.stdout.close()


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def die_once(marker):
    with suppress(FileExistsError):
        Path(marker).touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)


def thirds(seed, budget):
    """A recorded run, with numbers and text that a careless rewrite of the table would change."""
    return pd.DataFrame({"score": [seed / 3, 0.1 + 0.2 * seed], "region": ["01", "NA"]})


PLAN = [{"seed": seed, "budget": budget} for seed in range(2) for budget in ("1", "0.1", "none")]


def scores(path):
    """A recorded table's text, less the times."""
    table = pd.read_csv(path, dtype="str", na_filter=False)
    return table.drop(columns=["seconds", "cpu_seconds"]).to_csv(index=False)
