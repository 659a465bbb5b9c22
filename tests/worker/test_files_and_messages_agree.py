"""Checks that the same review or label is read alike from a file and from Kafka."""

import json

import pytest

from sentally.messages.feedback import FeedbackReader
from sentally.offline.files.labelled import read_labelled
from sentally.offline.files.reader import read_rows
from sentally.offline.files.rows import FileOptions
from sentally.settings import Settings
from support.labels import consumer_record


def read_feedback(value, **sections):
    return FeedbackReader(Settings.model_validate(sections)).read(consumer_record(value))


@pytest.mark.parametrize(("title", "text", "joined"), [("A", "b", "A\nb"), (" ", "b", "b"), ("A", " ", "A")])
def test_title_and_text_are_joined_alike(tmp_path, title, text, joined):
    message = {"title": title, "text": text, "label": "positive"}
    (tmp_path / "a.jsonl").write_text(json.dumps(message))
    (tmp_path / "a.csv").write_text(f'title,text\n"{title}","{text}"\n')
    from_files = [row.text for path in tmp_path.iterdir() for row in read_rows(path, FileOptions()).rows]
    assert [read_feedback(message).text, *from_files] == [joined] * 3


@pytest.mark.parametrize("layout", ["{}", "[{}]"], ids=["JSON Lines", "array"])
@pytest.mark.parametrize(
    ("written", "text"),
    [
        (r'"text": "cut \ud83d"', "cut \ufffd"),
        (r'"text": "\ud83d\udc4d \\ud83d \uDC4D"', "👍 \\ud83d \ufffd"),
        ('"text": "a raw\ttab"', "a raw\ttab"),
        ('"text": "fine", "title": NaN, "id": NaN', "fine"),
    ],
)
def test_json_that_is_not_strictly_valid_is_read_alike(tmp_path, layout, written, text):
    message = f'{{{written}, "label": "positive"}}'
    (tmp_path / "a.json").write_text(layout.format(message))
    [row] = read_rows(tmp_path / "a.json", FileOptions()).rows
    assert (row.id, row.text, read_feedback(message.encode()).text) == (None, text, text)


RATINGS = {1: 0, "2.0": 0, "★★☆☆☆": 0, "2,5": 1, 3: 1, 3.5: 1, "4 stars": 2, 4.5: 2, "5/5": 2}
RATINGS_OUT_OF_TEN = {"4/10": 0, "5 out of 10": 1, "7/10": 2}


@pytest.mark.parametrize("ratings", [RATINGS, RATINGS_OUT_OF_TEN])
@pytest.mark.parametrize(
    "meanings", [("negative", "neutral", "positive"), ("negative", None, "positive"), ("Bad", None, "Good")]
)
def test_ratings_give_the_same_labels(tmp_path, ratings, meanings):
    labels, messages = tuple(filter(None, meanings)), [{"text": str(rating), "label": rating} for rating in ratings]
    expected = {str(rating): meanings[index] for rating, index in ratings.items() if meanings[index]}
    (tmp_path / "a.json").write_text(json.dumps(messages))
    with read_labelled([tmp_path / "a.json"], FileOptions(), labels) as files:
        assert dict(zip(*next(files.examples()), strict=True)) == expected
    drafts = (read_feedback(message, feedback={"stars": True}, model={"labels": labels}) for message in messages)
    assert {draft.text: draft.label for draft in drafts if draft.label} == expected
