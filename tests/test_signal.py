"""`symptomlab signal`: posts in, a table for the estimator out."""

import numpy as np
import pandas as pd
import pytest

from symptomlab.cases.estimator import CaseEstimator
from symptomlab.cli import main
from symptomlab.datasets.surveillance import read_surveillance
from symptomlab.errors import InputError
from symptomlab.paths import PROJECT
from symptomlab.posts import signals
from symptomlab.posts.signals import post_signals

DETECTOR = PROJECT / "tests" / "fixtures" / "detector-format-2"
SCORED = """\
date,region,text,p_fever,p_cough
2021-03-13,North,a,0.9,0.1
2021-03-13,North,b,0.5,0.499999
2021-03-13,north ,c,0.1,0.1
2021-03-13,North,d,0.1,0.7
2021-03-13,NA,e,0.1,0.1
2021-03-15,North,f,0.8,0.1
"""


@pytest.fixture
def saved(tmp_path):
    def save(content, name="posts.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


def run(*words):
    return main([str(word) for word in words])


def test_shares_and_counts_with_a_row_for_every_day(saved, tmp_path):
    assert run("signal", saved(SCORED), "--out", tmp_path / "out.csv") == 0
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "date,region,share_fever,share_cough,sample_size,sample_size_with_fever,sample_size_with_cough",
        "2021-03-13,NA,0.0,0.0,1,0,0",
        "2021-03-13,North,0.5,0.25,4,2,1",
        "2021-03-14,NA,,,0,0,0",
        "2021-03-14,North,,,0,0,0",
        "2021-03-15,NA,,,0,0,0",
        "2021-03-15,North,1.0,0.0,1,1,0",
    ]


def epidemic(days=70):
    dates = pd.date_range("2021-01-03", periods=days)
    level = 10 + 8 * np.sin(np.arange(days) / 9)
    posts = pd.DataFrame({"date": dates.repeat(20), "region": "Texas"})
    posts["p_fever"] = (np.tile(np.arange(20), days) < level.repeat(20)).astype(float)
    return posts, pd.DataFrame({"date": dates, "state": "TX", "cases": (50 * level).round()})


def test_the_volume_of_posts_cannot_move_an_estimate(saved, tmp_path):
    posts, cases = epidemic()
    counts, table, out = saved(cases[:56], "cases.csv"), tmp_path / "t.csv", tmp_path / "e.csv"
    late = posts[posts["date"] > "2021-02-20"]
    estimates = []
    for stream in (posts, pd.concat([posts, late, late, late])):
        assert run("signal", saved(stream), "--cases", counts, "--out", table) == 0
        assert run("estimate", table, "--out", out) == 0
        estimates.append(pd.read_csv(out))
    pd.testing.assert_frame_equal(*estimates)
    assert list(estimates[0]["region"]) == ["Texas"] * 14
    truth = cases["cases"][56:].to_numpy()
    assert abs(estimates[0]["estimate"] - truth).mean() < abs(truth[0] - truth).mean() / 2

    returned = post_signals(saved(posts), cases=counts)
    assert CaseEstimator().fit(returned, returned["cases"]).signals_ == ["share_fever"]
    post_signals(saved(posts), table)
    pd.testing.assert_frame_equal(read_surveillance(table, counts), returned, check_like=True)


@pytest.mark.parametrize(("name", "date"), [("week_ending", "01-09"), ("week_start", "01-03")])
def test_a_weeks_share_weighs_each_post_alike(saved, name, date):
    days = pd.date_range("2021-01-03", periods=28)
    posts = pd.DataFrame({"date": [*days, *[days[2]] * 13], "p_fever": [0] * 28 + [1] * 13})
    weeks = pd.DataFrame({name: pd.date_range(f"2021-{date}", periods=3, freq="7D")})
    table = post_signals(saved(posts), cases=saved(weeks.assign(cases=[9, 4, 6]), "cases.csv"))
    assert list(table["share_fever"]) == pytest.approx([13 / 20, 0, 0, 0])
    assert list(table["cases"].fillna(-1)) == [9, 4, 6, -1]


def test_counts_from_before_the_posts_stay_and_running_totals_are_undone(saved):
    posts, cases = epidemic()
    totals = saved(cases.assign(cases=cases["cases"].cumsum()), "cases.csv")
    with pytest.raises(InputError, match="cumulative"):
        post_signals(saved(posts), cases=totals)
    table = post_signals(saved(posts[200:]), cases=totals, cumulative=True)
    assert list(table["cases"]) == list(cases["cases"])
    assert list(table["share_fever"].isna()) == [True] * 10 + [False] * 60


def test_a_model_gives_what_detect_then_signal_gives(saved, tmp_path):
    posts = saved(
        "date,region,text\n2021-03-13,A,i have a fever today\n\n2021-03-13,A,a cough today\n"
        "2021-03-13,A,\n2021-03-14,A,a fever today\nExported on Monday\n"
    )
    scored, one, two = (tmp_path / f"{name}.csv" for name in ("scored", "one", "two"))
    assert run("signal", posts, "--model", DETECTOR, "--out", one) == 0
    assert run("detect", posts, "--model", DETECTOR, "--out", scored) == 0
    assert run("signal", scored, "--out", two) == 0
    assert one.read_text() == two.read_text()
    assert list(pd.read_csv(one)["share_fever"]) == [0.5, 1]
    chosen = post_signals(posts, model=DETECTOR, labels=["Runny nose"])
    assert list(chosen) == ["date", "region", "share_runnynose"]


def test_faults_are_found_before_any_post_is_scored(saved, monkeypatch, tmp_path):
    monkeypatch.setattr(signals, "open_detector", lambda *_: pytest.fail("it began to score"))
    with pytest.raises(InputError, match="ambiguous"):
        post_signals(saved("date,text\n03/04/2021,a\n"), model=DETECTOR)
    cases = saved("date,region,cases\n2021-03-13,West,1\n", "cases.csv")
    with pytest.raises(InputError, match=r"No region is in both files: .*posts\.csv has 'NA'"):
        post_signals(saved(SCORED), model=DETECTOR, cases=cases)
    with pytest.raises(InputError, match=r"ends in \.csv"):
        post_signals(saved(SCORED), tmp_path / "out.xlsx", model=DETECTOR)


@pytest.mark.parametrize(
    "stamp",
    [
        "2021-03-14T23:30:00.000Z",
        "2021-03-14 23:30:00-05:00",
        "2021-03-14 23.30.00",
        "14/03/2021 23:30",
        "14.03.2021, 23:30 Uhr",
        "3/14/21 11:30\u202fPM",
        "3/14/2021 11 pm",
        "Sun Mar 14 23:30:00 +0000 2021",
        "Sun Mar 14 23:30:00 2021",
        "Sun, 14 Mar 2021 23:30:00 GMT",
        "March 14, 2021 at 11:30PM",
        "11:30 PM · Mar 14, 2021",
        "20210314T233000Z",
        "20210314233000",
        "20210314",
        "1615764600",
        "1615764600.25",
        "1615764600000",
        "1615764600000000000",
        "44269.979",
    ],
)
def test_timestamps_as_they_are_saved(saved, stamp):
    table = post_signals(saved(pd.DataFrame({"created_at": [stamp], "p_fever": 1})))
    assert list(table["date"]) == [pd.Timestamp("2021-03-14")]


def test_a_time_zone_moves_moments_to_its_own_days(saved, tmp_path):
    stamps = ["2021-03-14T23:30:00Z", "2021-03-14 10:30:00-05:00", "1615764600"]
    stamps += ["Sun Mar 14 23:30:00 +0000 2021", "Sun, 14 Mar 2021 14:59:00 GMT"]
    posts = pd.DataFrame({"date": stamps, "p_fever": [1, 1, 1, 1, 0]})
    table = post_signals(saved(posts), timezone="Asia/Tokyo")
    assert dict(zip(table["date"].dt.day, table["share_fever"], strict=True)) == {14: 0, 15: 1}
    typed = posts[:1].assign(date=pd.Timestamp(stamps[0]).tz_convert("America/New_York"))
    typed.to_parquet(tmp_path / "posts.parquet")
    assert post_signals(tmp_path / "posts.parquet")["date"][0].day == 14
    assert post_signals(tmp_path / "posts.parquet", timezone="Asia/Tokyo")["date"][0].day == 15
    with pytest.raises(InputError, match="line 2: '2021-03-13' cannot be moved"):
        post_signals(saved(SCORED), timezone="Asia/Tokyo")


def test_a_long_file_is_counted_whole_and_its_last_line_settles_the_dates(saved):
    rng = np.random.default_rng(0)
    posts = pd.DataFrame(
        {"day": rng.integers(1, 13, 70_000), "p_fever": rng.random(70_000).round(2)}
    )
    posts.loc[len(posts) - 1, "day"] = 13
    posts["region"] = rng.choice(["01", "02", "03"], len(posts))
    stamped = posts.assign(date=posts["day"].astype(str) + "/04/2021 09:15").drop(columns="day")
    table = post_signals(saved(stamped)).dropna()
    expected = posts["p_fever"].ge(0.5).groupby([posts["day"], posts["region"]]).mean()
    assert list(table["share_fever"]) == pytest.approx(list(expected))
    assert set(table["date"].dt.month) == {4}


def test_a_spreadsheet_copy_gives_the_same_table(saved):
    rows = SCORED.replace(",", ";").replace("0.9", "90%").replace("0.", "0,").splitlines()
    header = "Date;Region;Text;P_Fever;P_Cough"
    messy = [
        "Posts in March",
        "",
        header,
        *rows[1:3],
        header,
        *rows[3:],
        "Total;;;2,5;1,6",
        "A note",
    ]
    table = post_signals(saved("\r\n".join(messy), "messy.csv"))
    pd.testing.assert_frame_equal(table, post_signals(saved(SCORED)))


def test_posts_with_no_place_or_no_text_are_left_out_aloud(saved):
    table = post_signals(
        saved(SCORED + "2021-03-15,,g,1,1\n2021-03-15,null,h,1,1\n2021-03-15,NA,,0,0\n")
    )
    pd.testing.assert_frame_equal(table, post_signals(saved(SCORED)))
    notes = " ".join(table.attrs["notes"])
    assert "2 row(s) left out for having no region, the first on line 8" in notes
    assert "1 row(s) left out for having no text" in notes


def test_towns_of_one_name_stay_apart(saved):
    posts = saved("date,city,state,p_fever\n2021-03-13,Portland,OR,1\n2021-03-13,Portland,ME,0\n")
    assert list(post_signals(posts)["region"]) == ["Portland, ME", "Portland, OR"]
    assert list(post_signals(posts, region_column="state")["region"]) == ["ME", "OR"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("date,text\n2021-03-13,a\n", [], "Add --model"),
        ("text,p_fever\na,1\n", [], "no column of dates"),
        ("date,p_fever\n", [], "no posts"),
        (SCORED + "yesterday,North,g,1,1\n", [], "line 8: 'yesterday' is not a date"),
        (
            SCORED + "2021-02-30,,,1,1\n2021-02-30,A,g,1,1\n",
            [],
            "line 9: '2021-02-30' is not a date",
        ),
        (SCORED + ",North,g,1,1\n", [], "line 8: the post has no date"),
        (SCORED + "2021-03-15,North,g,,1\n", [], "line 8: p_fever must be from 0 to 1"),
        (SCORED + "2021-03-15,North,g,1,7\n", [], "line 8: p_cough must be from 0 to 1"),
        ("date,p_fever\n03/04/2021 10:00,1\n", [], "line 2: '03/04/2021' is ambiguous"),
        (SCORED, ["--labels", "rash"], "no label 'rash'"),
        (SCORED, ["--region-column", "town"], "no column 'town'"),
        (SCORED, ["--timezone", "Mars"], "not a time zone"),
        (SCORED, ["--cumulative"], "describe --cases"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(saved, capsys, content, options, message):
    out = saved("earlier", "out.csv")
    assert run("signal", saved(content), "--out", out, *options) == 1
    assert message in capsys.readouterr().err
    assert out.read_text() == "earlier"


def test_an_input_is_never_overwritten_and_a_region_stays_text(saved, tmp_path):
    posts = saved(SCORED.replace("NA", "=1+1"))
    assert run("signal", posts, "--out", posts) == 1
    assert run("signal", posts, "--out", tmp_path / "out.csv") == 0
    assert ",'=1+1," in (tmp_path / "out.csv").read_text()


def test_a_dated_row_with_little_else_is_still_a_post(saved):
    posts = saved("date,remark,p_fever\n2021-03-13 09:00,,1\n2021-03-13 10:00,checked,0\n")
    assert list(post_signals(posts)["share_fever"]) == [0.5]
