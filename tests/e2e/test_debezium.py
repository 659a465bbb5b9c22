"""Follows real tables through real Debezium, with the settings of config/debezium.toml."""

import json
import random
import tomllib

import pytest

from support.debezium import kafka_connect, postgres
from support.label_commands import live_labels, run
from support.programs import ROOT
from support.worker import eventually

GOOD, BAD = "positive", "negative"
# So long and so random that Postgres stores it apart, and leaves it out of an update that does not change it.
LONG_TEXT = f"Superb blender. {random.Random(0).randbytes(8000).hex(' ', 4)}"
TABLES = """
    CREATE TABLE reviews (id bigint PRIMARY KEY, product_id int, title text, body text);
    CREATE TABLE review_ratings (id serial PRIMARY KEY, review_id bigint, stars smallint, rated_by text, note text);
    ALTER TABLE review_ratings REPLICA IDENTITY FULL;
    INSERT INTO reviews VALUES (1, 10, 'Great', 'An excellent kettle.'), (2, 20, NULL, 'Awful, it broke.');
    INSERT INTO review_ratings VALUES (1, 1, 5, 'qa'), (2, 2, 1, 'qa');
"""


@pytest.mark.long
@pytest.mark.timeout(900)
def test_a_snapshot_changes_and_a_second_snapshot(deploy, bootstrap, tmp_path):
    system = deploy(**tomllib.loads((ROOT / "config" / "debezium.toml").read_text()))
    reviews, ratings = system.topics.reviews, system.settings.feedback.source_topic
    system.cluster.create(ratings, 1, {})

    def settle(connect, review_records, rating_records):
        """Waits until the topics have so many records and the worker has read them. Returns the predictions."""

        def arrived():
            assert connect.running
            return (len(system.records(reviews)), len(system.records(ratings))) == (review_records, rating_records)

        eventually(arrived, what="Debezium has sent the rows")
        if not system.workers:
            system.worker().ready()
        system.drained(system.settings.kafka.group, reviews)
        system.drained(system.topics.learner_group, ratings)
        system.learned()
        ordered = sorted(system.records(system.topics.predictions), key=lambda it: it.timestamp)
        return [json.loads(it.value) for it in ordered]

    with postgres(tmp_path / "postgres.log") as database:
        database.sql(TABLES)
        with kafka_connect(tmp_path / "first", bootstrap, database, "shop") as connect:
            predictions = settle(connect, 2, 2)
            assert {(it["id"], it["product_id"], it["label"]) for it in predictions} == {(1, 10, GOOD), (2, 20, BAD)}
            assert live_labels(system, "text") == {
                ("1", "qa"): "Great\nAn excellent kettle.",
                ("2", "qa"): "Awful, it broke.",
            }

            database.sql(f"INSERT INTO reviews VALUES (3, 30, NULL, 'Lovely.'), (4, 40, NULL, '{LONG_TEXT}')")
            assert {it["id"]: it["label"] for it in settle(connect, 4, 2)[2:]} == {3: GOOD, 4: GOOD}

            database.sql("UPDATE reviews SET body = 'Terrible and useless.' WHERE id = 3")
            database.sql("UPDATE reviews SET product_id = 41 WHERE id = 4")
            assert [(it["id"], it["label"]) for it in settle(connect, 6, 2)[4:]] == [(3, BAD)]
            database.sql("INSERT INTO review_ratings VALUES (3, 3, 1, 'qa'), (4, 4, 2, 'qa')")
            database.sql("UPDATE review_ratings SET stars = 5 WHERE id = 4")
            settle(connect, 6, 5)
            assert live_labels(system, "text").items() >= {
                (("3", "qa"), "Terrible and useless."),
                (("4", "qa"), LONG_TEXT),
            }

            run(system, "labels", "retract", "1", "--yes")
            system.feedback({"id": 3, "label": GOOD, "labeler": "desk"})
            database.sql("UPDATE review_ratings SET note = 'seen' WHERE id = 1")
            database.sql("DELETE FROM reviews WHERE id = 2; DELETE FROM review_ratings WHERE id = 2")
            assert len(settle(connect, 8, 8)) == 5  # each delete is an event and a tombstone
            labels = {("2", "qa"): BAD, ("3", "qa"): BAD, ("3", "desk"): GOOD, ("4", "qa"): GOOD}
            assert live_labels(system) == labels
            before, corrections = system.learned(), system.read(system.topics.corrections)

        with kafka_connect(tmp_path / "second", bootstrap, database, "shop") as connect:
            assert {it["id"]: it["product_id"] for it in settle(connect, 11, 11)[5:]} == {1: 10, 3: 30, 4: 41}
            assert live_labels(system) == labels
            assert system.learned()["model_fingerprint"] == before["model_fingerprint"]
            assert system.read(system.topics.corrections) == corrections
    assert not system.records(system.topics.dead_letters)
