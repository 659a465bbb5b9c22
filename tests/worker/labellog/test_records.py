from pathlib import Path

import orjson
import pytest

from sentally.errors import NewerFormat
from sentally.labellog.erasure import erasure_of
from sentally.labellog.records import ConstantsRecord, LabelRecord, decode_record

RELEASED_LOG = Path(__file__).parents[2] / "released" / "0.1.0" / "label-log.jsonl"
REQUIRED = (
    b'{"format":1,"id":"7","labeler":"a","label":"negative","text":"meh","labeled_at":5,"partition":1,"offset":2,'
    b'"sent_at":6}'
)
RECORD = LabelRecord("7", "a", "negative", "meh", 5, 1, 2, 6)


def with_fields(value, **fields):
    return orjson.dumps(orjson.loads(value) | fields)


def test_every_field_of_format_1_is_read():
    fields = {"audit": True, "outcome": "changed", "missed": True, "predicted": "positive"}
    fields |= {"scores": [-0.5, 0.5], "recipe": "abc", "reported": "audit"}
    assert decode_record(with_fields(REQUIRED, **fields)) == RECORD._replace(**fields)


def test_a_record_that_predates_a_field_gets_its_default():
    assert decode_record(REQUIRED) == RECORD


@pytest.mark.parametrize("record", [RECORD, ConstantsRecord("abc", {"slope": 1})])
def test_a_field_from_a_later_release_is_ignored(record):
    assert decode_record(with_fields(record.encode(), added_later=1)) == record


@pytest.mark.parametrize("value", [None, b"{", b"[]", b'{"id": "7"}', REQUIRED.replace(b'"label"', b'"other"')])
def test_what_no_learner_wrote_decodes_as_nothing(value):
    assert decode_record(value) is None


def test_a_newer_format_is_refused():
    with pytest.raises(NewerFormat, match="format 2"):
        decode_record(b'{"format":2,"anything":"else"}')


@pytest.mark.parametrize("record", [erasure_of("7"), RECORD._replace(source="import")])
def test_a_new_record_has_every_field_that_the_release_requires(record):
    released = orjson.loads(orjson.loads(RELEASED_LOG.read_bytes().splitlines()[0])["value"])
    written = orjson.loads(record.encode())
    assert (written["format"], released.keys() - written.keys()) == (released["format"], set())
