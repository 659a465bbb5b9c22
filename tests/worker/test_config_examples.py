"""Tests the example settings, on events shaped as those tools send them."""

import tomllib
from pathlib import Path

from sentally.messages.columns import Records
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


def test_debezium_rows_are_reviews_and_their_stars_are_labels():
    settings = example("debezium.toml")
    row = {"id": 7, "title": "Meh", "body": "It broke.", "product_id": 3, "stars": 1, "review_id": 7, "rated_by": "qa"}
    event = consumer_record({"schema": {}, "payload": {"op": "c", "before": None, "after": row}})
    event.key = None
    reviews = ReviewReader(settings.reviews).read(Records.of([event]))
    assert (reviews.ids, list(reviews.texts), reviews.pass_through) == ([7], ["Meh\nIt broke."], {"product_id": [b"3"]})
    assert FeedbackReader(settings).read(event)[:4] == ("7", "qa", "negative", None)


def test_label_studio_annotations_are_feedback():
    annotation = {
        "result": [{"value": {"choices": ["Negative"]}}],
        "completed_by": 4,
        "updated_at": "2024-01-01T00:00Z",
    }
    event = {"annotation": annotation, "task": {"data": {"id": "r1", "text": "Oh.", "audit": True}}, "project": {}}
    label = FeedbackReader(example("label-studio.toml")).read(consumer_record(event))
    assert (*label[:5], label.audit) == ("r1", "4", "negative", "Oh.", 1_704_067_200_000, True)
