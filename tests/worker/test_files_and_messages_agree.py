"""Checks that the same review or label is read alike from a file and from Kafka."""

import json

import pytest

from sentally.messages.feedback import FeedbackReader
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
