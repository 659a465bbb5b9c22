import csv
import json
import tracemalloc
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from sentally.offline.files import batches
from sentally.offline.files.rows import BadFile
from sentally.offline.output import excel
from sentally.offline.report import predictions
from support.commands import sentally, write_rows

FORMATS = [".csv", ".tsv", ".xlsx", ".parquet"]
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@A1", " =1+1", "\t=1", '=HYPERLINK("a","b")', "{=1+1}", "<r><f>1</f></r>"]


def write(source, suffix, *options):
    target = source.with_name(f"{source.stem}-scored{suffix}")
    result = sentally("predict", "-i", source, "-o", target, *options)
    assert (result.exit_code, result.stdout) == (0, ""), result.output
    return target


def cells(path):
    """Returns a table's rows, with its header first."""
    if path.suffix == ".xlsx":
        return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def columns(path):
    header, *rows = cells(path)
    return {name: [row[at] for row in rows] for at, name in enumerate(header)}


def own(path):
    header, *rows = cells(path)
    width = header.index("sentally_label")
    return [row[:width] for row in (header, *rows)]


def save_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_users_rows_come_back_in_order_beside_what_is_printed(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 500)
    texts = ['Great, "really"\ngreat é', " awful ", ""] * 10
    rows = [["id", "label", "confidence", "text"], *([f"{at:03}", "x", "high", text] for at, text in enumerate(texts))]
    source = save_csv(tmp_path / "a.csv", rows)
    printed = [json.loads(line) for line in sentally("predict", "-i", source).stdout.splitlines()]
    target = write(source, suffix)
    assert own(target) == rows
    found = columns(target)
    assert [label or None for label in found["sentally_label"]] == [each["label"] for each in printed]
    assert list(map(float, found["sentally_confidence"])) == [each["confidence"] for each in printed]
    shares = [each["probabilities"]["positive"] for each in printed]
    assert list(map(float, found["sentally_probabilities_positive"])) == shares


@pytest.mark.parametrize("suffix", FORMATS)
def test_scoring_a_scored_table_keeps_the_first_answers(tmp_path, suffix):
    first = write(save_csv(tmp_path / "a.csv", [["text", "n"], ["great", "a"]]), suffix)
    before, after = columns(first), columns(write(first, suffix))
    assert after | before == after
    assert after["sentally_2_label"] == ["positive"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_no_cell_of_an_uneven_table_is_lost(tmp_path, suffix):
    (tmp_path / "a.csv").write_text("text,note,note,\ngreat,a,b,c\nawful\ngood,d,e,f,g\n")
    target = write(tmp_path / "a.csv", suffix)
    assert [[cell or "" for cell in row] for row in own(target)[1:]] == [
        ["great", "a", "b", "c", ""],
        ["awful", "", "", "", ""],
        ["good", "d", "e", "f", "g"],
    ]
    assert columns(target)["sentally_error"][2].startswith("line 4: more cells than columns")


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_table_without_rows_keeps_its_header(tmp_path, suffix):
    (header,) = cells(write(save_csv(tmp_path / "a.csv", [["id", "text"]]), suffix))
    assert header[:4] == ["id", "text", "sentally_label", "sentally_confidence"]


def test_text_that_looks_like_a_formula_stays_text(tmp_path):
    rows = [["text", "=A1"], *([text, "-1.5"] for text in FORMULAS)]
    source = save_csv(tmp_path / "a.csv", rows)
    escaped = [f"'{text}" for text in FORMULAS[:-2]] + FORMULAS[-2:]
    for suffix in (".csv", ".tsv"):
        assert own(write(source, suffix)) == [["text", "'=A1"], *([text, "-1.5"] for text in escaped)]
    assert own(book := write(source, ".xlsx")) == [rows[0], *([text, -1.5] for text in FORMULAS)]
    assert b"<f" not in zipfile.ZipFile(book).read("xl/worksheets/sheet1.xml")


def test_csv_keeps_its_separator_and_is_marked_for_excel_unless_it_was_plain(tmp_path):
    for encoding, start in {
        "utf-8": b"id;text;",
        "utf-8-sig": b"\xef\xbb\xbfid;",
        "utf-16": b"\xef\xbb\xbfid;",
    }.items():
        source = save_csv(tmp_path / "a.csv", [["id", "text"], ["1", "café, good"]], encoding, delimiter=";")
        assert write(source, ".csv").read_bytes().startswith(start)


def test_spaces_before_quotes_are_read_as_without_output(tmp_path):
    (tmp_path / "a.csv").write_text('id, text\n1, "good, great"\n')
    assert own(write(tmp_path / "a.csv", ".csv")) == [["id", "text"], ["1", "good, great"]]


def test_csv_numerals_become_excel_numbers_only_if_nothing_changes(tmp_path):
    rows = [["text", "stars", "zip", "version", "order"], ["a", "5", "10115", "2.9", "1"]]
    rows += [["b", "4.5", "01067", "2.10", "12345678901234567"]]
    found = own(write(save_csv(tmp_path / "a.csv", rows), ".xlsx"))
    assert found[1:] == [["a", 5, *rows[1][2:]], ["b", 4.5, *rows[2][2:]]]


TYPED = pa.table(
    {
        "text": pa.array(["great", None], pa.large_string()),
        "shop": pa.array(["a", "b"]).dictionary_encode(),
        "order": pa.array([2**60 + 1, 7], pa.uint64()),
        "price": pa.array([Decimal("19.90"), None], pa.decimal128(6, 2)),
        "share": [0.5, float("inf")],
        "day": [date(2026, 3, 1), date(1850, 1, 1)],
        "sent": pa.array([1_772_355_600_000_000_001, None], pa.timestamp("ns", "UTC")),
        "tags": [["x"], []],
        "verified": [True, None],
    },
    metadata={"source": "shop"},
)


def test_parquet_keeps_its_schema(tmp_path):
    pq.write_table(TYPED, tmp_path / "a.parquet", row_group_size=1)
    found = pq.read_table(write(tmp_path / "a.parquet", ".parquet"))
    original = pq.read_table(tmp_path / "a.parquet")
    assert found.select(TYPED.column_names).equals(original)
    assert found.schema.metadata == {b"source": b"shop"}
    added = [found.schema.field(f"sentally_{name}").type for name in ("label", "confidence", "uncertain", "error")]
    assert added == [pa.string(), pa.float64(), pa.bool_(), pa.string()]
    assert found["sentally_error"].to_pylist() == [None, "row 2: no text"]


def test_excel_gets_each_type_or_else_the_exact_text(tmp_path):
    pq.write_table(TYPED, tmp_path / "a.parquet")
    sent = datetime(2026, 3, 1, 9, tzinfo=UTC).isoformat()
    assert own(write(tmp_path / "a.parquet", ".xlsx"))[1:] == [
        ["great", "a", str(2**60 + 1), 19.9, 0.5, date(2026, 3, 1), sent, '["x"]', True],
        ["", "b", 7, "", "inf", "1850-01-01", "", "[]", ""],
    ]


def test_a_sheets_types_are_kept(tmp_path):
    rows = [["text", "stars", "code", "at", "mixed"], ["great", 5, "5", datetime(2026, 3, 1, 9, 30), 1]]
    rows += [["awful", "", "007", date(2026, 3, 2), "n/a"]]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    assert own(write(tmp_path / "a.xlsx", ".xlsx")) == rows
    assert own(write(tmp_path / "a.xlsx", ".parquet"))[1:] == [
        ["great", 5, "5", datetime(2026, 3, 1, 9, 30), "1"],
        ["awful", None, "007", datetime(2026, 3, 2), "n/a"],
    ]


def test_json_gets_a_column_for_each_key_however_late(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1)
    records = [{"text": "great", "n": 1, "big": 1}, {"text": "awful", "n": 0.5, "big": 2**70, "shop": {"tags": ["a"]}}]
    assert own(write(write_rows(tmp_path / "a.jsonl", records), ".parquet")) == [
        ["text", "n", "big", "shop.tags"],
        ["great", 1.0, "1", None],
        ["awful", 0.5, str(2**70), '["a"]'],
    ]


def test_plain_lines_and_explanations_make_a_table(tmp_path):
    (tmp_path / "a.txt").write_text("great, really\n\nawful\n")
    found = columns(write(tmp_path / "a.txt", ".csv", "--explain"))
    assert found["text"] == ["great, really", "", "awful"]
    assert found["sentally_explanation_for"][2].startswith("awful (+")


def test_whatever_a_prediction_gains_becomes_a_column(tmp_path, monkeypatch):
    class Encoded:
        def tolist(self):
            return [b'{"label": null, "mixed": false, "aspects": {"size": {"label": "good", "spans": [[0, 1]]}}}']

    monkeypatch.setattr(predictions, "encode_predictions", lambda *_, **__: Encoded())
    found = columns(write(write_rows(tmp_path / "a.jsonl", [{"text": "a"}]), ".parquet"))
    assert [found[f"sentally_{name}"] for name in ("label", "mixed", "aspects_size")] == [[None], [False], ["good"]]


def test_the_input_is_never_replaced(tmp_path):
    source = save_csv(tmp_path / "a.csv", [["text"], ["great"]])
    (tmp_path / "link.csv").symlink_to(source)
    for target in (source, tmp_path / "link.csv"):
        result = sentally("predict", "-i", source, "-o", target)
        assert result.exit_code == 2
        assert "would replace" in result.output
    assert cells(source) == [["text"], ["great"]]


def test_a_failure_leaves_the_earlier_output_as_it_was(tmp_path, monkeypatch):
    target = write(source := save_csv(tmp_path / "a.csv", [["text"], ["great"], ["bad"]]), ".xlsx")
    earlier = write(source, ".xlsx").read_bytes()
    monkeypatch.setattr(excel, "MAX_ROWS", 1)
    with pytest.raises(BadFile, match="holds up to 1 rows"):
        write(source, ".xlsx")
    with pytest.raises(BadFile, match="Row 1 has more in 'text' than the 32,767 characters"):
        write(save_csv(source, [["text"], ["a" * 40_000]]), ".xlsx")
    with pytest.raises(BadFile, match=r"written as \.csv"):
        write(source, ".json")
    assert target.read_bytes() == earlier
    assert set(tmp_path.iterdir()) == {source, target}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_memory_does_not_follow_the_row_count(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 50_000)

    def peak(rows):
        source = save_csv(tmp_path / "a.csv", [["text", "note"], *(["good", f"{at:9}" * 3000] for at in range(rows))])
        tracemalloc.start()
        try:
            write(source, suffix)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(400) - peak(100) < 2_000_000  # the further rows are 8 MB
