import pandas as pd
import pytest

from symptomlab.errors import InputError
from symptomlab.results import Experiment, load_results, record

FORMAT_1 = (
    "region,seed,mae,seconds,cpu_seconds,hardware,format\nNA,0,1.5,0.1,0.1,A chip (one core),1\n"
)


def test_a_stopped_record_resumes_without_repeating_a_run(tmp_path):
    log, broken = tmp_path / "log", tmp_path / "broken"

    def run(seed, rate):
        if seed == 2 and broken.exists():
            raise InputError("stopped")
        with log.open("a") as file:
            file.write(str(seed))
        return pd.DataFrame({"score": [seed, 10 * seed]})

    experiment = Experiment("toy", run, lambda: [{"seed": seed, "rate": 8e-5} for seed in range(4)])
    broken.touch()
    with pytest.raises(InputError, match="stopped"):
        record(experiment, tmp_path)
    broken.unlink()
    record(experiment, tmp_path, jobs=2)
    assert sorted(log.read_text()) == list("0123")
    table = load_results("toy", tmp_path)
    assert sorted(table["score"]) == [0, 0, 1, 2, 3, 10, 20, 30]
    assert table[["seconds", "hardware"]].notna().all(axis=None)


def test_format_1_opens_and_a_later_one_is_refused(tmp_path):
    (tmp_path / "old.csv").write_text(FORMAT_1)
    assert load_results("old", tmp_path).loc[0, ["region", "mae"]].tolist() == ["NA", 1.5]
    (tmp_path / "new.csv").write_text(FORMAT_1.replace("),1", "),99"))
    with pytest.raises(InputError, match="newer"):
        load_results("new", tmp_path)
