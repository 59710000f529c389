"""`symptomlab estimate`, `backtest` and `forecast`, from file to file."""

import numpy as np
import pandas as pd
import pytest

from symptomlab.cases.estimator import estimate_missing
from symptomlab.cases.panel import to_weeks
from symptomlab.cli import main
from symptomlab.datasets.simulate import simulate

FULL = simulate(3, 90, seed=1, glitches=False).table[["date", "region", "cases", "cmnty_cli"]]
FULL["region"] = FULL["region"].map({"R01": "NA", "R02": "01", "R03": "<b>Süd</b>"})
TABLE = FULL.assign(cases=FULL["cases"].mask(FULL["date"] > "2020-07-01"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("in.csv", index=False)
    return tmp_path


def run(command):
    return main(command.split())


def written(name="out.csv"):
    return pd.read_csv(name, dtype={"region": str}, keep_default_na=False)


def assert_matches_python(table=TABLE):
    expected = estimate_missing(table).sort_values(["date", "region"])
    result = written()
    assert list(result) == ["region", "date", "estimate", "lower", "upper"]
    assert list(result["region"]) == list(expected["region"])
    assert list(result["date"]) == list(expected["date"].dt.strftime("%Y-%m-%d"))
    np.testing.assert_allclose(result.iloc[:, 2:], expected.iloc[:, 2:], atol=1e-3)


def test_estimate():
    assert run("estimate in.csv --out out.csv") == 0
    assert_matches_python()


def test_estimate_weekly():
    to_weeks(TABLE).to_csv("in.csv", index=False)
    assert run("estimate in.csv --out out.csv") == 0
    assert_matches_python(to_weeks(TABLE))


def test_estimate_from_two_european_files():
    style = {"index": False, "sep": ";", "decimal": ",", "date_format": "%d/%m/%Y"}
    TABLE.drop(columns="cases").to_csv("survey.csv", **style)
    totals = TABLE[["date", "region"]].assign(cases=TABLE.groupby("region")["cases"].cumsum())
    totals.dropna().to_csv("totals.csv", **style)
    assert run("estimate survey.csv --cases totals.csv --cumulative --out out.csv") == 0
    assert_matches_python()


def test_the_report_is_one_page_in_which_names_stay_text(folder):
    assert run("estimate in.csv --out out.csv --report page.html --interval 0.8") == 0
    page = (folder / "page.html").read_text(encoding="utf-8")
    assert page.count("data:image/png;base64,") == 3 and "80% intervals" in page
    assert "&lt;b&gt;Süd" in page and "<b>" not in page and "://" not in page


def test_nothing_to_estimate(capsys):
    FULL.to_csv("in.csv", index=False)
    assert run("estimate in.csv --out out.csv --report page.html") == 0
    assert written().empty and "No row has an empty count" in capsys.readouterr().out


def test_backtest(capsys):
    assert run("backtest in.csv --horizon 14 --out out.csv") == 0
    ours = written().query("method == 'With the survey'")
    printed = capsys.readouterr().out
    assert f"{(ours['estimate'] - ours['cases']).abs().mean():,.2f}" in printed
    assert "Without the survey" in printed and "Last week's mean" in printed


def test_forecast():
    assert run("forecast in.csv --days 5 --out out.csv") == 0
    assert len(written()) == 15 and written()["date"].min() == "2020-07-16"
    assert run("forecast in.csv --weekly --target flu --out hub.csv") == 0
    hub = written("hub.csv")
    assert len(hub) == 3 * 4 * 23 and set(hub["target"]) == {"flu"}
    assert set(hub["reference_date"]) == {"2020-07-11"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("estimate totals.csv --out out.csv", "--cumulative"),
        ("estimate no_counts.csv --out out.csv", "nothing to learn"),
        ("estimate in.csv --out in.csv", "also an input"),
        ("estimate in.csv --out out.csv --report out.csv", ".html"),
        ("estimate in.csv --out out.csv --report in.csv/page.html", "in.csv"),
        ("estimate in.csv --out out.csv --interval 90", "between 0 and 1"),
        ("backtest in.csv --out out.csv --horizon 60", "shorter horizon"),
        ("backtest in.csv --out out.csv --cutoff 2019-01-01", "2019-01-01"),
        ("forecast in.csv --out out.csv --days 29", "28 days"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_output(command, message, folder, capsys):
    FULL.assign(cases=FULL.groupby("region")["cases"].cumsum()).to_csv("totals.csv", index=False)
    FULL.assign(cases=np.nan).to_csv("no_counts.csv", index=False)
    (folder / "out.csv").write_text("earlier")
    assert run(command) == 1
    assert message in capsys.readouterr().err
    assert (folder / "out.csv").read_text() == "earlier"
