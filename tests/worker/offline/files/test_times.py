import pytest

from sentally import clock
from sentally.offline.files.reader import read_rows
from sentally.offline.files.rows import BadFile, FileOptions
from sentally.offline.files.times import with_times


def times_in(tmp_path, *values):
    (path := tmp_path / "a.tsv").write_text("text\tdate\n" + "".join(f"fine\t{value}\n" for value in values))
    blocks = with_times(read_rows(path, FileOptions(), timed=True), path.name)
    return [time and clock.format_time(time)[:16] for _, times in blocks for time in times]


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-14T15:30:00+01:00",
        "2026/3/14 14:30",
        "2026年3月14日 14:30",
        "14.03.2026 14:30",
        "3/14/26 2:30 PM",
        "March 14th, 2026 at 2:30 pm",
        "14 Mar 2026 14:30 UTC",
        "Sat, 14 Mar 2026 14:30:00 GMT",
        "1773498600",
        "1773498600000",
    ],
)
def test_a_time_is_read_as_exports_write_it(tmp_path, written):
    assert times_in(tmp_path, written) == ["2026-03-14T14:30"]


def test_a_later_date_shows_whether_the_day_is_first(tmp_path):
    assert times_in(tmp_path, "03/04/2026", "13/04/2026")[0] == "2026-04-03T00:00"
    assert times_in(tmp_path, "03/04/2026", "04/13/2026")[0] == "2026-03-04T00:00"
    with pytest.raises(BadFile, match=r"03/04/2026.*day or the month"):
        times_in(tmp_path, "03/04/2026", "05/04/2026")


def test_a_few_unreadable_times_are_missing_and_many_are_an_error(tmp_path):
    assert times_in(tmp_path, "2026-03-14", "", "soon") == ["2026-03-14T00:00", None, None]
    with pytest.raises(BadFile, match=r"soon.*--time-column"):
        times_in(tmp_path, "soon", "later", "2026-03-14")
