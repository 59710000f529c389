import csv
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symptomlab.datasets import formats, tables
from symptomlab.datasets.tables import find_column, iter_table, read_table, write_table
from symptomlab.errors import InputError


@pytest.fixture
def save(tmp_path):
    def save(text, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return workbook


@pytest.mark.parametrize("expect", [(), ("region", "date")])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_cells_stay_text_below_titles(save, separator, expect):
    text = "\ufeffWeekly report\r\nDate,today\r\n\r\n Region ,date,n\r\nNA,x,\r\n,,\r\n01,y,2\r\n"
    table = read_table(save(text.replace(",", separator)), expect)
    assert table.to_dict("index") == {
        5: {"Region": "NA", "date": "x", "n": ""},
        7: {"Region": "01", "date": "y", "n": "2"},
    }
    assert (table.dtypes == "str").all()


@pytest.mark.parametrize("expect", [(), ("text",)])
def test_one_column_of_posts_comes_whole(save, expect):
    text = (
        'text\nill, again; ugh\n"two\nlines, ""quoted"""\n"Flu" he said\n"never closed\na, text\n'
    )
    assert read_table(save(text), expect)["text"].to_dict() == {
        2: "ill, again; ugh",
        3: 'two\nlines, "quoted"',
        5: '"Flu" he said',
        6: '"never closed',
        7: "a, text",
    }


def test_a_value_is_not_taken_for_the_header(save):
    table = read_table(save("id,kind,body\n1,text,hello\n2,text,bye\n3,text,hi\n"), ["text"])
    assert list(table) == ["id", "kind", "body"]


def test_empty_rows_are_kept_on_request(save):
    table = read_table(save("text\n\na\n\nb\n\n\n"), ["text"], keep_empty=True)
    assert table["text"].to_dict() == {2: "", 3: "a", 4: "", 5: "b"}


def test_unnamed_columns_and_trailing_separators(save):
    table = read_table(save(",text,\n0,a,\n1,b,\n"), ["text"])
    assert list(table) == ["Unnamed: 0", "text"]


def test_a_header_alone_is_a_table_with_no_rows(save):
    assert read_table(save("id,text\n"), ["text"]).shape == (0, 2)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("text\ncafé".encode("latin-1"), "a.csv", "not UTF-8"),
        ("text\nill".encode("utf-16-le"), "a.csv", "not UTF-8"),
        ("id,text\n1,a\n2,b,c\n", "a.csv", "line 3: 3 cells"),
        ('id,text\n1,"open\n2,b\n', "a.csv", "line 2: a quotation mark"),
        ("text,text\na,b\n", "a.csv", "2 columns are named 'text'"),
        ("text\na\n", "a.pkl", "files are not read"),
        ("text\na\n", "a.xlsx", "not an xlsx workbook"),
        ("text\na\n", "a.parquet", "Parquet"),
    ],
)
def test_refusals_name_the_cause(save, content, name, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content, name), ["text"])


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "none.csv")
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path)


def test_workbook_types_become_plain_text(workbook):
    rows = [["Title"], [], ["date", "region", "x"], [datetime(2020, 4, 3), "01", 1.234]]
    rows += [[datetime(2020, 4, 4, 9), "NA", 7.0], [None, "=ill", None]]
    table = read_table(workbook(notes=[["Read me"]], data=rows), ["date"])
    assert table.T.to_dict("list") == {
        4: ["2020-04-03", "01", "1.2340"],
        5: ["2020-04-04 09:00:00", "NA", "7"],
        6: ["", "=ill", ""],
    }


def test_workbook_cells_read_as_shown(workbook):
    path = workbook(data=[["fips", "share"], [1, 0.07]])
    book = openpyxl.load_workbook(path)
    book.active["A2"].number_format, book.active["B2"].number_format = "00", "0.0%"
    book.save(path)
    assert read_table(path).loc[2].tolist() == ["01", "7%"]


def test_rows_on_a_second_sheet_are_not_lost(workbook):
    with pytest.raises(InputError, match="'north' and 'south'"):
        read_table(workbook(north=[["text"], ["a"]], south=[["text"], ["b"]]), ["text"])


def test_parquet_types_become_plain_text(tmp_path):
    frame = pd.DataFrame(
        {
            "date": pd.to_datetime(["2020-04-03", None, "2020-04-05"]),
            "region": pd.Categorical(["NA", None, "01"]),
            "x": [1.234, None, 7.0],
        },
        index=[5, 3, 9],
    )
    frame.to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").T.to_dict("list") == {
        1: ["2020-04-03", "NA", "1.2340"],
        3: ["2020-04-05", "01", "7"],
    }


@pytest.mark.parametrize(("suffix", "write"), [("csv", "to_csv"), ("parquet", "to_parquet")])
def test_chunks_match_the_whole_and_have_no_limit(tmp_path, monkeypatch, suffix, write):
    path = tmp_path / f"a.{suffix}"
    getattr(pd.DataFrame({"id": range(25), "text": "a, b"}), write)(path, index=False)
    whole = read_table(path)
    monkeypatch.setattr(tables, "MAX_ROWS", 20)
    chunks = list(iter_table(path, rows=10))
    assert [len(chunk) for chunk in chunks] == [10, 10, 5]
    pd.testing.assert_frame_equal(pd.concat(chunks), whole)
    with pytest.raises(InputError, match="the limit is 20"):
        read_table(path)


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_WORKBOOK_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 20_000)
    with pytest.raises(InputError, match="unpacks to 20,000 bytes"):
        read_table(tmp_path / "a.xlsx")


def test_find_column():
    table = pd.DataFrame(columns=["Geo Value", "STATE"])
    assert find_column(table, "region", "geo_value", "state") == "Geo Value"
    assert find_column(table, "date") is None


def test_only_formulas_are_changed_on_writing(tmp_path):
    formulas = ["=1+1", " =A1", "+SUM(A1)", "-2+3", "@SUM(A1)", "@a b+cmd|x!A0", "- so ill"]
    ordinary = ["NA", "01", "-7757", "-1.5e-3", "@sam I am ill!", "-5 and a cold", "-", "a = b"]
    write_table(pd.DataFrame({"=text": formulas + ordinary, "n": -1}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=text", "n"],
            *[["'" + text, "-1"] for text in formulas],
            *[[text, "-1"] for text in ordinary],
        ]


def test_a_failed_write_leaves_the_old_file(save):
    def chunks():
        yield pd.DataFrame({"text": ["new"]})
        raise InputError("bad row")

    path = save("old")
    with pytest.raises(InputError, match="bad row"):
        write_table(chunks(), path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.text("ab ,;|\t\"'\n\ré😷").filter(str.strip), min_size=1), st.booleans())
def test_posts_survive_writing_and_reading(tmp_path_factory, posts, with_id):
    frame = pd.DataFrame({"text": posts})
    if with_id:
        frame.insert(0, "id", range(len(posts)))
    path = tmp_path_factory.getbasetemp() / "posts.csv"
    write_table([frame[:1], frame[1:]], path)
    assert read_table(path, ["text"])["text"].tolist() == posts


def test_a_line_past_the_limit_is_refused(tmp_path):
    (tmp_path / "in.csv").write_text("text\nfine\n" + "a" * 1_000_001)
    with pytest.raises(InputError, match="line 3: the line is over 1,000,000"):
        read_table(tmp_path / "in.csv", ["text"])
