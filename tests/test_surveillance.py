import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from symptomlab.datasets import layouts
from symptomlab.datasets.public import fetch
from symptomlab.datasets.surveillance import read_surveillance
from symptomlab.errors import InputError

seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)


def tidy(regions=("ak", "al"), days=21, seed=0):
    """Made-up counts and a signal, as the reader should return them. Day one is a Monday."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2020-04-06", periods=days, unit="us")
    table = pd.MultiIndex.from_product([dates, regions], names=["date", "region"]).to_frame(False)
    return table.assign(
        cases=rng.integers(800, 1400, len(table)).astype(float),
        cli=rng.uniform(0.2, 3, len(table)).round(2),
    )


def totals(table):
    return table.assign(cases=table.groupby("region")["cases"].cumsum())


def series(cases, freq="D"):
    dates = pd.date_range("2020-04-06", periods=len(cases), freq=freq)
    return pd.DataFrame({"date": dates, "cases": cases})


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Save one or two tables, given as frames or text, and read them back."""
    folder = tmp_path_factory.mktemp("tables")

    def read(*tables, **options):
        paths = [folder / name for name in ("first.csv", "second.csv")[: len(tables)]]
        for table, path in zip(tables, paths, strict=True):
            text = table if isinstance(table, str) else table.to_csv(index=False)
            path.write_text(text, encoding="utf-8", newline="")
        return read_surveillance(*paths, **options)

    return read


@pytest.mark.parametrize(("suffix", "write"), [("xlsx", "to_excel"), ("parquet", "to_parquet")])
def test_typed_formats(tmp_path, suffix, write):
    table = tidy(("01", "NA")).assign(cli=[1.234, 2.0] * 21)
    getattr(table, write)(tmp_path / f"a.{suffix}")
    assert_frame_equal(read_surveillance(tmp_path / f"a.{suffix}"), table)


@seeded
@given(
    seed=st.integers(0, 99),
    separator=st.sampled_from(",;\t"),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    spelling=st.sampled_from(
        ["%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT23:00-05"]
    ),
    title=st.sampled_from(["", "Cases, by date; final\n\n", "sep=;\n", "Date,2021-01-01\n"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
)
def test_spelling_and_order_change_nothing(read, seed, separator, marks, spelling, title, case):
    table = tidy(("01", "NA"), seed=seed)
    local = str.maketrans(",.", marks)
    saved = table.assign(
        date=table["date"].dt.strftime(spelling),
        cases=[f"{n:,.0f}".translate(local) for n in table["cases"]],
        cli=[f"{x:.2f} %".translate(local) for x in table["cli"]],
    )
    saved = saved.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    text = saved.rename(columns=case).to_csv(index=False, sep=separator)
    assert_frame_equal(read(title + text.replace("\n", "\n\n", 3)).rename(columns=str.lower), table)


def test_delphi_export_with_two_signals_and_revisions(read):
    table = tidy().assign(ili=0.5)
    long = table.melt(["date", "region"], ["cli", "ili"], "signal")
    long = long.rename(columns={"date": "time_value", "region": "geo_value"})
    long = long.assign(issue=20200601, lag=5, stderr=0.1, sample_size=900.5, geo_type="state")
    long["time_value"] = long["time_value"].dt.strftime("%Y%m%d")
    text = pd.concat([long, long.assign(issue=20200520, value=9.9)]).to_csv()
    assert_frame_equal(read(text), table.assign(cases=np.nan))


def test_epidemiological_weeks_end_on_saturday(read):
    table = read("epiweek,cases\n202001,5\n202053,3\n")
    assert table["date"].astype(str).tolist() == ["2020-01-04", "2021-01-02"]


def test_new_york_times_file(read):
    table = tidy()
    times = totals(table).drop(columns="cli").assign(fips=2, deaths=1)
    times["state"] = times.pop("region").map({"ak": "Alaska", "al": "Alabama"})
    assert list(read(times, cumulative=True)) == ["date", "region", "cases"]
    assert_frame_equal(read(table.drop(columns="cases"), times, cumulative=True), table)
    with pytest.raises(InputError, match=r"looks cumulative.*--cumulative"):
        read(times)


def test_counties_match_by_fips(read):
    table = tidy(("01001", "13001"))
    counties = table.drop(columns="cli").assign(county="Lake", state=["North", "South"] * 21)
    counties["fips"] = counties.pop("region").astype(int)
    assert set(read(counties)["region"]) == {"Lake, North", "Lake, South"}
    assert_frame_equal(read(table.drop(columns="cases"), counties), table)


def test_wide_tables(read):
    table = tidy()

    def wide(name):
        days = table.pivot(index="region", columns="date", values=name)
        days.loc["Total"] = days.sum()
        return days.rename(columns=lambda day: f"{day:%m/%d/%y}").assign(Lat=1.5).reset_index()

    titled = "Cases\n" + wide("cases").to_csv(index=False)
    assert_frame_equal(read(titled), table.drop(columns="cli"))
    assert_frame_equal(read(wide("cli"), wide("cases")), table.rename(columns={"cli": "value"}))


def test_raw_survey_keeps_the_rows_for_everyone(read):
    table = tidy()
    rows = [
        table.assign(gender=gender, age_bucket=age, n=50, weight_sums=9.5, cli=table["cli"] + more)
        for gender, age, more in [
            ("male", "overall", 1),
            ("overall", "55+", 2),
            ("overall",) * 2 + (0,),
        ]
    ]
    assert_frame_equal(read(pd.concat(rows).rename(columns={"region": "state_code"})), table)


@pytest.mark.parametrize("hide", ["cases", "daily_case"])
def test_nothing_made_from_counts_becomes_a_signal(read, hide):
    table = tidy()
    saved = totals(table).assign(daily_case=table["cases"], case_rate=0.5, y=table["cases"])
    saved.loc[40:, hide] = table.loc[40:, "cases"] = np.nan
    assert_frame_equal(read(saved), table)


@pytest.mark.parametrize("theirs", [("Alaska", "ALABAMA"), ("AK", "AL"), ("02", "1")])
def test_states_match_by_name_code_or_fips(read, theirs):
    assert_frame_equal(read(tidy().drop(columns="cases"), tidy(theirs)), tidy())


def test_unmatched_regions_are_reported(read, caplog):
    table = read(tidy(("Bern", "Genève")), tidy(("GENÈVE", "Uri")))
    assert table.groupby("region")["cases"].count().to_dict() == {"Bern": 0, "Genève": 21}
    assert "no counts for 'Bern'" in caplog.text
    assert any("match no region" in note and "'Uri'" in note for note in table.attrs["notes"])
    with pytest.raises(InputError, match="No region is in both"):
        read(tidy(), tidy(("Uri", "Zug")))


def test_a_file_with_no_regions_is_one_region(read):
    table = tidy(("all",))
    assert_frame_equal(read(table.drop(columns="region")), table)


def test_columns_can_be_named(read):
    saved = tidy().assign(other=1.5).set_axis(["Tag", "Kanton", "Fälle", "cli", "other"], axis=1)
    assert_frame_equal(
        read(saved, region_column="kanton", cases_column="Fälle", signals=["cli"]), tidy()
    )


def test_totals_across_gaps(read):
    saved = series([5000, 5010, None, None, 5040, 5035, 0, 5055, None]).drop(6)
    np.testing.assert_equal(
        read(saved, cumulative=True)["cases"].to_numpy(), [10, np.nan, np.nan, 10, -5, 10, np.nan]
    )


@seeded
@given(st.integers(0, 99), st.sets(st.integers(2, 41), max_size=20))
def test_hidden_totals_stay_hidden_and_leave_no_spike(read, seed, hidden):
    table = tidy(seed=seed)
    saved = totals(table)
    saved.loc[list(hidden), "cases"] = np.nan
    cases = read(saved, cumulative=True).set_index(["date", "region"])["cases"]
    assert cases.isna().sum() == len(hidden)
    assert cases.dropna().between(800, 1400).all()


def test_an_exponential_rise_is_not_taken_for_totals(read):
    rise = np.round(10 * 1.15 ** np.arange(28))
    assert read(series(rise))["cases"].tolist() == rise.tolist()
    steady = series(np.arange(100, 2900, 100))
    with pytest.raises(InputError, match="looks cumulative"):
        read(steady)
    assert read(steady, new_counts=True)["cases"].iloc[-1] == 2800
    with pytest.raises(InputError, match="does not look cumulative"):
        read(tidy(), cumulative=True)


def test_weekly_data_keeps_its_dates(read):
    table = tidy(days=70)
    table = table[table["date"].dt.day_of_week == 5].reset_index(drop=True)
    table.loc[16:, "cases"] = np.nan
    assert_frame_equal(read(table), table)
    assert_frame_equal(read(totals(table), cumulative=True), table)


@pytest.mark.parametrize("layout", ["one file", "week ending", "week start"])
def test_daily_signals_meet_weekly_counts(read, layout):
    daily = series([np.nan] * 31).assign(cli=np.arange(31.0))
    daily.loc[[6, 13, 20], "cases"] = [70, 90, 80]
    weekly, signals = daily.dropna().drop(columns="cli"), daily.drop(columns="cases")
    first = pd.Timestamp("2020-04-06" if layout == "week start" else "2020-04-12")
    weekly[layout] = pd.date_range(first, periods=3, freq="7D")
    table = read(daily) if layout == "one file" else read(signals, weekly.drop(columns="date"))
    assert table["date"].tolist() == list(pd.date_range(first, periods=4, freq="7D"))
    np.testing.assert_equal(table["cases"].to_numpy(), [70, 90, 80, np.nan])
    assert table["cli"].tolist() == [3, 10, 17, 24]


def test_markers_of_missing_values_notes_and_totals(read):
    table = read(
        "date,region,cases,cli\n,,people,%\n2020-04-01,NA,N/A,null\n2020-04-02,na.,−3,0.5\n"
        "2020-04-03,NA,(2),-\nTotal,,-5,\nSource: made up in 2020\n"
    )
    assert set(table["region"]) == {"NA"}
    np.testing.assert_equal(
        table[["cases", "cli"]].to_numpy(), [[np.nan, np.nan], [-3, 0.5], [-2, np.nan]]
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("03/04/2020;a;1;1|04/04/2020;a;1;1", "line 2: '03/04/2020' is ambiguous.*--date-order"),
        ("13/04/2020;a;1;1|04/14/2020;a;1;1", "line 3: '04/14/2020' is not a date with the day"),
        ("2020-11-04;a;1;1|2020-12-04;a;1;1|13/04/2020;a;1;1", "line 2.*swapped"),
        ("2020-04-01;a;1;1|2020-04-31;a;1;1", "line 3: '2020-04-31' is not a date"),
        ("2020-04-01;a;1;1|April 2020;a;1;1", "line 3: 'April 2020' is not a date"),
        ("2020-04-01;a;1;1|;a;1;1", "line 3: '' is not a date"),
        ("2020-04-01;a;1;1|2020-04-02;;1;1", "line 3: 'region' is empty"),
        ("2020-04-01;a;1;1|1 April 2020;A;2;1", "lines 2 and 3: duplicate rows"),
        ("2020-04-01;a;987;1|2020-04-02;a;1.234;1", "line 3: '1.234' in 'cases'.*--decimal"),
        ("2020-04-01;a;1;0.5|2020-04-02;a;1;oops", "line 3: 'oops' in 'cli' is not a number"),
        ("2020-04-01;a;1;0.5|2020-04-02;a;1;inf", "line 3: 'inf' in 'cli' is not a number"),
        ("2020-04-01;a;1;0.5|2020-04-02;a;1;0,5|2020-04-03;a;1;0.7", "line 3: '0,5'.*point"),
        ("2020-04-01;a;<5;1", "line 2: '<5' in 'cases' is not a number"),
        ("", "no rows"),
    ],
)
def test_refusals_name_cause_and_place(read, rows, message):
    with pytest.raises(InputError, match=message):
        read("date;region;cases;cli\n" + rows.replace("|", "\n"))


def test_options_settle_what_is_ambiguous(read):
    text = "date;cases\n03/04/2020;1.234\n"
    table = read(text, date_order="mdy", decimal=",")
    assert table.loc[0].tolist() == [pd.Timestamp("2020-03-04"), "all", 1234]


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(layouts, "MAX_REGION_DAYS", 41)
    with pytest.raises(InputError, match="2 regions by 21 days"):
        read(tidy())


@pytest.mark.real_data
def test_the_papers_files():
    table = read_surveillance(fetch("state_with_real_numbers.csv"))
    assert table.shape == (7178, 3 + 35)
    assert table["cases"].min() == -7757
    with pytest.raises(InputError, match=r"duplicate rows for region 'co'.*245 in all"):
        read_surveillance(fetch("refined-us-states.csv"))
