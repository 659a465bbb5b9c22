import pytest

from sentally.admin.erase import read_ids
from sentally.offline.files.rows import BadFile


@pytest.mark.parametrize(
    ("name", "contents", "column"),
    [
        ("ids.txt", "\ufeffr1\r\n\r\n 7 \r\n", None),
        ("requests.csv", "customer,review_id\nann,r1\nbo,7\n", "review_id"),
        ("one-column.csv", "review_id\nr1\n7\n", "review_id"),
        ("requests.jsonl", '{"review": "r1"}\n{"review": 7}\n', "review"),
    ],
)
def test_ids_come_from_lines_or_from_a_column(tmp_path, name, contents, column):
    (tmp_path / name).write_bytes(contents.encode())
    assert list(read_ids(tmp_path / name, column)) == ["r1", "7"]


@pytest.mark.parametrize(("column", "cause"), [(None, "--id-column"), ("review_id", "row 3")])
def test_a_table_is_never_read_in_part(tmp_path, column, cause):
    (tmp_path / "requests.csv").write_text("customer,review_id\nann,r1\nbo,\n")
    with pytest.raises(BadFile, match=cause):
        list(read_ids(tmp_path / "requests.csv", column))
