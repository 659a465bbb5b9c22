import gzip
import io
import subprocess
import sys
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from sentally.extras import MissingExtra
from sentally.offline.files import excel
from sentally.offline.files.labelled import read_labelled
from sentally.offline.files.reader import read_rows
from sentally.offline.files.rows import BadFile, FileOptions
from support.commands import sentally

HEADER = ["Review ID", "Title", "Review Text", "Stars"]
ROWS = [["r1", "Wow", "Good\nfun é", 5], ["r2", None, "Broke", 1], ["r3", "Hm", None, 4.5], ["r4", None, "x", None]]
AS_CSV = 'Review ID,Title,Review Text,Stars\nr1,Wow,"Good\nfun é",5\nr2,,Broke,1\nr3,Hm,,4.5\nr4,,x,\n'


def workbook(path, corner=(0, 0), hidden=(), **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, corner[0]):
                sheet.write_row(number, corner[1], row)
            if name in hidden:
                sheet.hide()
    return path


def parquet(path, **settings):
    pq.write_table(pa.table(dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))), path, **settings)
    return path


def read(path, **options):
    with read_labelled([path], FileOptions(id_column="review id", **options), seed=None) as files:
        return [chunk[:3] for chunk in files.chunks()], files.summaries[0].skipped


def texts(path, **options):
    return [row.text for row in read_rows(path, FileOptions(**options)).rows]


FILES = {
    "plain.xlsx": lambda path: workbook(path, Data=[HEADER, *ROWS]),
    "titled.xlsx": lambda path: workbook(path, (2, 1), Data=[["Reviews"], [], HEADER, ROWS[0], [], *ROWS[1:]]),
    "among-others.xlsx": lambda path: workbook(
        path,
        hidden=["Old"],
        Notes=[["Comments"], ["None"]],
        Sum=[["Mean", 4]],
        Old=[HEADER],
        Data=[HEADER, *ROWS],
        E=[],
    ),
    "plain.parquet": parquet,
    "groups.parquet.gz": lambda path: parquet(path, row_group_size=1, compression="gzip"),
}


@pytest.mark.parametrize("name", FILES)
def test_it_reads_as_the_same_table_in_csv(tmp_path, monkeypatch, name):
    (tmp_path / "a.csv").write_text(AS_CSV, encoding="utf-8")
    path = FILES[name](tmp_path / name)
    assert read(path) == read(tmp_path / "a.csv")
    assert texts(path) == texts(tmp_path / "a.csv") == ["Wow\nGood\nfun é", "Broke", "Hm", "x"]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(path.read_bytes()))))
    assert read(Path("-")) == read(path)


def test_a_sheets_cells_count_as_their_text_and_fields_keep_their_type(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", (0, 1), Data=[["id", "text", "liked", "date"], [7, 10, True, date(2026, 3, 1)]]
    )
    (row,) = read_rows(path, FileOptions(), labelled=True, timed=True, fields=["2"]).rows
    assert (row.id, row.text, row.label, row.time, row.fields) == ("7", "10", "true", date(2026, 3, 1), {"2": 7})


def test_two_sheets_of_reviews_are_refused_until_one_is_named(tmp_path):
    path = workbook(tmp_path / "a.xlsx", May=[HEADER, ROWS[0]], June=[HEADER, ROWS[1]])
    with pytest.raises(BadFile, match=r"sheets 'May' and 'June'\. Name one with --sheet"):
        texts(path)
    assert texts(path, sheet="june") == ["Broke"]
    with pytest.raises(BadFile, match=r"no sheet 'July'\. Found: 'May', 'June'"):
        texts(path, sheet="July")


def test_a_workbook_that_cannot_be_used_says_why(tmp_path, monkeypatch):
    with pytest.raises(BadFile, match=r"no text column\. Found: 'Note', 'Day'"):
        texts(workbook(tmp_path / "a.xlsx", Data=[["Note", "Day"], ["good", "Monday"]]))
    monkeypatch.setattr(excel, "MAX_UNZIPPED_BYTES", 1000)
    with pytest.raises(BadFile, match="unzips to over"):
        texts(tmp_path / "a.xlsx")


def test_parquet_may_be_nested_and_have_any_types(tmp_path):
    moment = pa.array([1_772_355_600_000_000_001], pa.timestamp("ns"))
    review = pa.StructArray.from_arrays([pa.array(["good"]).dictionary_encode(), moment], ["body", "created"])
    pq.write_table(pa.table({"id": [7.0], "review": review, "label": [[1]], "photo": [b"\xff"]}), tmp_path / "a")
    (row,) = read_rows(tmp_path / "a", FileOptions(), labelled=True, timed=True).rows
    assert (row.id, row.text, row.label, row.time.isoformat()) == (7, "good", "1", "2026-03-01T09:00:00")


def test_parquet_of_repeated_huge_rows_comes_in_small_blocks(tmp_path):
    pq.write_table(pa.table({"text": ["word " * 40_000] * 100}), tmp_path / "a.parquet")
    assert max(map(len, read_rows(tmp_path / "a.parquet", FileOptions()).blocks)) <= 5


@pytest.mark.parametrize(
    ("library", "reads", "writes", "extra"),
    [
        ("python_calamine", "plain.xlsx", "out.csv", "excel"),
        ("xlsxwriter", "plain.parquet", "out.xlsx", "excel"),
        ("pyarrow", "plain.parquet", "out.csv", "parquet"),
        ("pyarrow", "plain.xlsx", "out.parquet", "parquet"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, library, reads, writes, extra):
    path = FILES[reads](tmp_path / reads)
    monkeypatch.setitem(sys.modules, library, None)
    for package in ("files", "output"):
        monkeypatch.delitem(sys.modules, f"sentally.offline.{package}.{extra}", raising=False)
    with pytest.raises(MissingExtra, match=rf"need {library}\. .*sentally\[{extra}\]"):
        sentally("predict", "-i", path, "-o", tmp_path / writes)


def test_other_files_import_neither_extra():
    script = (
        "import sys, sentally.cli, sentally.offline.files.labelled, sentally.offline.output.writer; print(*sys.modules)"
    )
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"pyarrow", "python_calamine", "xlsxwriter"}.isdisjoint(imported)
