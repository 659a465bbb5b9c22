import pytest

from sentally.errors import SentallyError
from support.commands import output, sentally, write_rows
from support.complaints import planted, steady


@pytest.fixture
def reviews(tmp_path):
    rows = [
        row | {"shop": {"country": "de" if row["product_id"] == "p7" else "fr"}} for row in steady(2000) + planted()
    ]
    return write_rows(tmp_path / "reviews.jsonl", [*rows, {"id": "blank", "text": " "}])


def test_the_json_lists_what_is_rising(reviews):
    found = output("insights", reviews)
    (rise,) = found["rising"]
    assert rise["phrase"] in ("cracked lid", "lid cracked")
    assert (rise["group"], rise["count"], rise["before"]) == ("p7", 30, 0)
    assert (found["reviews"], sum(found["skipped"].values())) == (2030, 1)
    assert found["period"]["end"] == "2026-03-01T00:00:00.000Z"
    assert all(point["low"] <= point["negative_share"] <= point["high"] for point in found["timeline"])
    assert sum(point["reviews"] for point in found["timeline"]) == 2030


def test_flags_choose_the_field_the_aspects_and_the_times(reviews):
    found = output("insights", reviews, "--by", "shop.country", "--aspects", "lid=lid", "--period", "2w")
    assert [row["group"] for row in found["groups"]["shop.country"]] == ["de", "fr"]
    assert [(row["aspect"], row["reviews"]) for row in found["aspects"]] == [("lid", 30)]
    assert found["period"]["start"].startswith("2026-02-15")
    lately = output("insights", reviews, "--since", "2026-02-23")
    assert (lately["reviews"] < 300, lately["rising"][0]["count"]) == (True, 30)


def test_the_text_names_the_rise_and_prints_no_control_character(tmp_path):
    rows = steady(2000) + planted(["The lid cracked \x1b[31m[bold]"], product="\x1b[2J")
    printed = sentally("insights", write_rows(tmp_path / "a.jsonl", rows)).output
    assert "lid cracked, in product_id \\x1b[2J: 30 of 30 reviews" in printed
    assert "\\x1b[31m[bold]" in printed
    assert "\x1b" not in printed


def test_a_file_without_reviews_is_an_error_and_not_a_quiet_week(tmp_path):
    with pytest.raises(SentallyError, match="no review"):
        sentally("insights", write_rows(tmp_path / "a.jsonl", [{"text": ""}]))


def test_languages_get_a_table_if_there_are_several(tmp_path, reviews):
    assert list(output("insights", reviews)["groups"]) == ["product_id"]
    german = steady(50, ["Das ist wirklich sehr gut"], ["Das ist leider sehr schlecht"], seed=1)
    groups = output("insights", write_rows(tmp_path / "a.jsonl", steady(200) + german))["groups"]
    assert {row["group"]: row["reviews"] for row in groups["language"]} == {"en": 200, "de": 50}


def test_a_field_that_the_file_lacks_is_named(reviews):
    with pytest.raises(SentallyError, match="colour"):
        sentally("insights", reviews, "--by", "colour")


@pytest.mark.parametrize(
    ("flags", "said"),
    [([], "give a FILE"), (["a.csv", "--period", "0d"], "such as 12h"), (["--since", "1d", "-m", "a"], "with a FILE")],
)
def test_misuse_is_refused(flags, said):
    result = sentally("insights", *flags)
    assert (result.exit_code, said in result.output) == (2, True)
