"""Tests the example settings, on events shaped as those tools send them."""

import tomllib
from pathlib import Path

import pytest

from sentally.messages.columns import Records
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import FeedbackReader
from sentally.messages.review_reader import ReviewReader
from sentally.settings import Settings
from support.labels import consumer_record

CONFIG = Path(__file__).parents[2] / "config"


def example(name, **kafka):
    sections = tomllib.loads((CONFIG / name).read_text())
    return Settings.model_validate(sections | {"kafka": sections.get("kafka", {}) | kafka})


def test_production_needs_only_its_files(tmp_path):
    (secret := tmp_path / "secret").touch()
    assert example("production.toml", tls_ca_file=secret, sasl_password_file=secret).kafka.uses_tls


ROW = {"id": 7, "title": "Meh", "body": "It broke.", "product_id": 3, "stars": 1, "review_id": 7, "rated_by": "qa"}


def debezium_event(op, before=None, after=ROW):
    value = {"schema": {}, "payload": {"op": op, "before": before, "after": after}}
    return consumer_record(value, topic="shop.public.review_ratings")


def test_debezium_rows_are_reviews_and_their_stars_are_labels():
    settings, event = example("debezium.toml"), debezium_event("c")
    event.key = None
    reviews = ReviewReader(settings).read(Records.of([event]))
    assert (reviews.ids, list(reviews.texts), reviews.pass_through) == ([7], ["Meh\nIt broke."], {"product_id": [b"3"]})
    assert FeedbackReader(settings).read(event)[:4] == ("7", "qa", "negative", None)
    assert settings.topics.feedback == Settings().topics.feedback  # the one topic that commands write


def test_only_a_new_rating_is_news_from_debezium():
    read = FeedbackReader(example("debezium.toml")).read
    assert read(debezium_event("r")).is_import
    assert read(debezium_event("u", before=ROW | {"product_id": 4})) is None
    assert not read(debezium_event("u", before=ROW | {"stars": 5})).is_import
    assert read(debezium_event("u")).source == read(debezium_event("u", before={"id": 7})).source == "update"
    assert read(debezium_event("u", after=ROW | {"stars": 3}))[:3] == ("7", "qa", None)


def label_studio_event(action, **annotation):
    chosen = {"result": [{"value": {"choices": ["Negative"]}}], "completed_by": 4, "updated_at": "2023-01-01T00:00Z"}
    task = {"data": {"id": "r1", "text": "Oh.", "audit": True}}
    return {"action": action, "annotation": chosen | {"was_cancelled": False} | annotation, "task": task, "project": {}}


def read_label_studio(event):
    return FeedbackReader(example("label-studio.toml")).read(consumer_record(event))


@pytest.mark.parametrize("action", ["ANNOTATION_CREATED", "ANNOTATION_UPDATED"])
def test_label_studio_annotations_are_feedback(action):
    label = read_label_studio(label_studio_event(action))
    assert (*label[:5], label.audit) == ("r1", "4", "negative", "Oh.", 1_672_531_200_000, True)


@pytest.mark.parametrize(
    "event",
    [
        label_studio_event("ANNOTATION_CREATED", was_cancelled=True),
        label_studio_event("ANNOTATION_CREATED", was_cancelled=True, result=[]),
        {"action": "ANNOTATIONS_DELETED", "annotations": [{"id": 1}], "project": {}},
        {"action": "TASKS_CREATED", "tasks": [{"data": {"text": "Oh."}}], "project": {}},
        {"action": "PROJECT_UPDATED", "project": {}},
    ],
)
def test_a_skip_and_the_other_events_of_label_studio_are_passed_over(event):
    assert read_label_studio(event) is None


def test_an_annotation_that_becomes_a_skip_is_retracted():
    assert read_label_studio(label_studio_event("ANNOTATION_UPDATED", was_cancelled=True))[:3] == ("r1", "4", None)


def test_a_wrong_path_for_label_studio_is_still_reported():
    with pytest.raises(Refused, match="missing_label"):
        FeedbackReader(Settings()).read(consumer_record(label_studio_event("ANNOTATION_CREATED")))
