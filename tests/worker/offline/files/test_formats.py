import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentally.offline.files import batches, json_scanner, source
from sentally.offline.files.labelled import read_labelled
from sentally.offline.files.reader import read_rows
from sentally.offline.files.rows import BadFile, FileOptions

PAIRS = [
    ("Good, really; good", "positive"),
    ('"Awful" café', "negative"),
    ("Two\nlines\u0085and\u2028more", "negative"),
    ("Lovely", "positive"),
]
RECORDS = [{"text": text, "label": label} for text, label in PAIRS]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def table(rows=PAIRS, header=("text", "label"), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([header, *rows] if header else rows)
    return out.getvalue()


@pytest.fixture
def save(tmp_path):
    def write(name, contents):
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return tmp_path / name

    return write


def examples(path, **options):
    with read_labelled([path], FileOptions(**options), seed=None) as files:
        return [pair for chunk in files.chunks() for pair in zip(chunk.texts, chunk.labels, strict=True)]


def skipped(path):
    with read_labelled([path], FileOptions()) as files:
        return files.summaries[0].reasons()


def texts(path, **options):
    return [row.text for row in read_rows(path, FileOptions(**options)).rows]


SAME_AS_CLEAN = {
    "clean.csv": table(),
    "semicolons.csv": table(delimiter=";"),
    "tabs.csv": table(delimiter="\t"),
    "quoted.tsv": table(delimiter="\t", quoting=csv.QUOTE_ALL),
    "text-last.tsv": table([pair[::-1] for pair in PAIRS], ("label", "text"), delimiter="\t"),
    "bom-crlf.CSV": "\ufeff" + table(lineterminator="\r\n"),
    "cr.csv": table().replace("\n", "\r"),
    "empty-rows.csv": table([(), PAIRS[0], ("", ""), *PAIRS[1:], ("  ",), ()]),
    "title.csv": "Reviews\nExported on 3 May, by sales\n\n" + table(),
    "sep-line.csv": "sep=;\n" + table(delimiter=";"),
    "headers.csv": table(header=(" Review Text ", "SENTIMENT")),
    "label-before-rating.csv": table([(1, *pair) for pair in PAIRS], ("rating", "text", "label")),
    "no-header.csv": table(header=None),
    "trailing-separator.csv": table([(*pair, "") for pair in PAIRS]),
    "lines.jsonl": LINES,
    "lines.json": LINES,
    "lines.txt": "\n" + LINES + "\n \n",
    "nan.jsonl": LINES.replace("}", ', "price": NaN}'),
    "array.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2),
    "array.jsonl": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"reviews": RECORDS}, indent=1),
    "objects.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "lines.jsonl.gz": gzip.compress(LINES.encode()),
    "unnamed-gzip": gzip.compress(table().encode()),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_as_the_clean_one(save, name):
    path = save(name, SAME_AS_CLEAN[name])
    assert examples(path) == PAIRS
    assert skipped(path) == []
    assert texts(path) == [text for text, _ in PAIRS]


def test_standard_input_may_be_gzipped(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(LINES.encode()))))
    assert examples(Path("-")) == PAIRS


def test_folders_name_their_labels_and_unlabelled_ones_are_counted(tmp_path):
    for name, text in {"pos/1.txt": "good\nfun", "neg/1.txt": "bad", "unsup/1.txt": "hm", "pos/.DS_Store": "x"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert examples(tmp_path) == [("bad", "negative"), ("good\nfun", "positive")]
    assert skipped(tmp_path) == ["1, first at file 3: no label"]


def test_a_corpus_with_train_and_test_folders_is_not_read_as_those_two_labels(tmp_path):
    for part in ("train", "test"):
        (tmp_path / part / "pos").mkdir(parents=True)
        for name in ("pos/1.txt", "urls_pos.txt", "urls_neg.txt"):
            (tmp_path / part / name).write_text("good")
    with pytest.raises(BadFile, match=r"one level down.*train"):
        examples(tmp_path)


def test_the_uci_file_with_stray_quotes_has_all_its_rows(corpus):
    path = corpus("uci/imdb_labelled.txt")
    expected = [line.rsplit("\t", 1)[0] for line in path.read_bytes().decode().rstrip("\n").split("\n")]
    assert len(expected) == 1000
    assert [text for text, _ in examples(path)] == expected


def test_stray_quotes_in_tsv_swallow_no_rows(save):
    path = save("raw.tsv", '"Wow\t1\nbad\t0\nfits 12"\t1\n"Best" ever\t1\n')
    assert [text for text, _ in examples(path)] == ['"Wow', "bad", 'fits 12"', '"Best" ever']


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.text('ab ,;|"\n\u0085é', min_size=1).map(lambda text: f"x{text}"), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, reviews, separator):
    pairs = [(review, "positive") for review in reviews]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_text(table(pairs, delimiter=separator), encoding="utf-8")
    assert examples(path) == pairs


def test_a_very_long_cell_is_read_whole(save):
    pairs = [("word " * 28_000, "positive"), *PAIRS]
    assert examples(save("long.csv", table(pairs))) == pairs


def test_an_array_is_read_across_buffer_ends(save, monkeypatch):
    monkeypatch.setattr(json_scanner, "_READ_AHEAD", 7)
    assert examples(save("array.json", json.dumps(RECORDS * 60, indent=1))) == PAIRS * 60


def test_a_title_is_joined_to_the_text_or_stands_alone(save):
    rows = [{"title": "Wow", "text": "nice", "label": "pos"}, {"title": "Meh", "text": None, "label": "neg"}]
    as_json, as_csv = save("a.json", json.dumps(rows)), save("a.csv", "title,text,label\nWow,nice,pos\nMeh,,neg\n")
    assert examples(as_json) == examples(as_csv) == [("Wow\nnice", "positive"), ("Meh", "negative")]
    assert examples(as_csv, title_column="") == [("nice", "positive")]


def test_several_text_columns_are_joined_in_the_order_given(save):
    rows = [("Loud", "Clean", 6.3), ("", "Calm", 9.6), ("Dirty", " ", 2.5), ("", "", 9), ("Dear", "Near", 8.8)]
    names = ("Cons", "Pros", "Reviewer_Score")
    as_json = json.dumps([{name: cell or None for name, cell in zip(names, row, strict=True)} for row in rows])
    for path in (save("a.csv", table(rows, names)), save("a.json", as_json)):
        assert texts(path, text_column=("pros", "1")) == ["Clean\nLoud", "Calm", "Dirty", "", "Near\nDear"]
        assert [label for _, label in examples(path, text_column=("pros", "1"))] == ["positive", "negative", "positive"]
        with pytest.raises(BadFile, match="no column 'other'"):
            texts(path, text_column=("Pros", "other"))


def test_columns_can_be_named_by_number_name_or_path(save):
    expected = [("good", "positive"), ("bad", "negative")]
    assert examples(save("a.csv", "4,x,good\n0,y,bad\n"), text_column="3", label_column="1") == expected
    assert (
        examples(save("b.csv", "Note;Urteil\ngood;1\nbad;0\n"), text_column="note", label_column="Urteil") == expected
    )
    nested = json.dumps([{"data": {"body": text}, "label": [label]} for text, label in expected])
    assert examples(save("c.json", nested), text_column="data.body") == expected


def test_with_numbered_columns_a_review_is_not_taken_for_the_header(save):
    rows = "1,Wow,a\n0,Meh,b\n1,Liked,c\n0,Hm,d\n"
    assert texts(save("bare.csv", rows), text_column="3") == list("abcd")
    assert texts(save("headed.csv", f"Export,,\nlabel,x,y\n{rows}"), text_column="3") == list("abcd")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16-le"])
def test_another_encoding_needs_the_option_and_the_message_says_where(save, encoding):
    pairs = [("good", "positive")] * 3000 + [("café", "negative")]
    path = save("other.csv", table(pairs).encode(encoding))
    assert examples(path, encoding=encoding) == pairs
    with pytest.raises(BadFile, match=r"other\.csv, line 3002: .*--encoding"):
        examples(path)


def test_utf_16_without_a_mark_is_not_guessed_at(save):
    with pytest.raises(BadFile, match=r"line 1: .*--encoding"):
        examples(save("a.csv", "text,label\ngood,pos\n".encode("utf-16-le")))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("stated", ["utf-8", "cp1252"])
def test_a_byte_order_mark_names_the_encoding(save, encoding, stated):
    for name in ("clean.csv", "tabs.csv", "lines.jsonl", "wrapped.json"):
        marked = f"\ufeff{SAME_AS_CLEAN[name]}".encode(encoding)
        assert examples(save(name, marked), encoding=stated) == PAIRS
        assert examples(save("zipped", gzip.compress(marked)), encoding=stated) == PAIRS


def test_bad_rows_are_skipped_with_their_count_and_first_place(save):
    others = ['{"text":', "[" * 5000, "42", '{"text": 7, "label": "pos"}', '{"text": "hm"}', '{"kind": "constants"}']
    path = save("some.jsonl", LINES + "\n".join(others))
    assert examples(path) == PAIRS
    assert skipped(path) == [
        "3, first at line 7: no text",
        "2, first at line 5: not valid JSON",
        "1, first at line 9: no label",
    ]


def test_an_export_may_open_with_many_rows_of_bookkeeping(save):
    path = save("export.jsonl", '{"id": "r", "retracted": true}\n' * 2500 + LINES)
    assert examples(path) == PAIRS
    assert skipped(path) == ["2,500, first at line 1: no text"]


def test_a_comma_outside_quotes_does_not_cut_the_text(save):
    path = save("loose.csv", "label,text\npos,good\nneg,good, but broke\n")
    assert examples(path) == [("good", "positive")]
    assert "line 3: more cells than columns" in skipped(path)[0]


REFUSALS = {
    "open-quote.csv": ('text,label\nfine,pos\n"Wow,pos\nbad,neg\n', "line 3: a quoted cell does not end"),
    "columns.csv": ("Note,Urteil,Tag\ngood,1,Mo\n", "no text column. Found: 'Note', 'Urteil', 'Tag'.*--text-column"),
    "keys.jsonl": ('{"text": "good", "mood": 1}\n', "no label column. Found: 'text', 'mood'.*--label-column"),
    "twins.csv": ("text,label,label\ngood,1,0\n", "two columns named 'label'"),
    "cut.json": (json.dumps(RECORDS)[:-20], "item 4: .*cut off"),
    "unclosed.json": (json.dumps(RECORDS)[:-1], "item 5: .*cut off"),
    "two-arrays.json": (json.dumps(RECORDS) * 2, "more follows the array"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "cut.jsonl.gz": (gzip.compress(LINES.encode())[:-12], "Cannot read .*cut.jsonl.gz"),
    "late.csv": ("\n" * 20_000 + table(), "starts with .* empty lines"),
    "aspects.jsonl": ('{"text": "good", "aspects": {"overall": "positive"}}', "no label column"),
    "empty.csv": ("", "has no rows"),
    "header-only.csv": ("text,label\n", "has no rows"),
    "sheet.xlsx": (b"PK\x03\x04", "cannot be read as a workbook"),
    "cut.parquet": (b"PAR1", "cannot be read as Parquet"),
    "archive.zip": (b"PK\x03\x04", "Unpack it"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(save, name):
    contents, message = REFUSALS[name]
    with pytest.raises(BadFile, match=message):
        examples(save(name, contents))


def test_a_missing_file_and_an_unknown_encoding_are_named(save, tmp_path):
    with pytest.raises(BadFile, match=r"gone\.csv: No such file"):
        examples(tmp_path / "gone.csv")
    with pytest.raises(BadFile, match="--encoding base64 is unknown"):
        examples(save("a.csv", table()), encoding="base64")


def test_a_row_over_the_limit_is_refused_by_line(save, monkeypatch):
    monkeypatch.setattr(source, "MAX_ROW_CHARACTERS", 100)
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 100)
    with pytest.raises(BadFile, match="line 2: a row may have up to 100 characters"):
        examples(save("long.csv", table([("x" * 500, "pos")])))


def test_plain_lines_keep_their_places_commas_and_brackets(save):
    lines = ["[Spoiler] great, 5", "", '"Wow, review', "text"]
    assert texts(save("plain.txt", "\n".join(lines) + "\n\n\n")) == lines


def test_one_column_may_have_commas_outside_quotes(save):
    assert texts(save("one.csv", 'review\ngood, fun\n"a ""b"""\n')) == ["good, fun", 'a "b"']


def test_ids_come_back_as_they_were_written(save):
    ids = [7, "7", 18446744073709551617, None]
    path = save("ids.jsonl", "".join(json.dumps({"id": id_, "text": "x"}) + "\n" for id_ in ids))
    assert [row.id for row in read_rows(path, FileOptions()).rows] == ids


def test_a_title_and_an_id_that_first_turn_up_late_are_read(save):
    path = save("late.jsonl", '{"text": "a"}\n' * 1500 + '{"id": "z", "title": "Wow", "text": "b"}\n')
    assert list(read_rows(path, FileOptions()).rows)[-1][1:3] == ("z", "Wow\nb")


def test_a_first_review_that_looks_like_a_header_is_still_a_review(save):
    lines = ["Feedback, as requested", "Fine", "Slow, loud, dear"]
    assert texts(save("plain.txt", "\n".join(lines))) == lines


@pytest.mark.parametrize(("header", "separator"), [("text;label\n", ";"), ("", "\t")])
def test_a_review_with_commas_is_not_taken_for_the_header(save, header, separator):
    reviews = ["Slow, loud, dear", "Fine, comments, none", "Hot, dry, far"]
    assert texts(save("a.csv", header + "".join(f"{review}{separator}1\n" for review in reviews))) == reviews
