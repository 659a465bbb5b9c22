import orjson
import pytest

from sentally.errors import NewerFormat
from sentally.labellog.records import ConstantsRecord, LabelRecord, decode_record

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
