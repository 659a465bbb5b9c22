"""What the release 0.1.0 stored opens whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from sentally.admin.export import read_export
from sentally.labellog.records import LabelRecord, decode_record
from sentally.labellog.replica import Replica
from sentally.labellog.store import Store
from sentally_model import Model
from support.commands import sentally
from support.labels import consumer_record
from support.worker import Deployment

RELEASE = Path(__file__).with_name("0.1.0")


def rows(name):
    return [json.loads(line) for line in (RELEASE / name).read_text().splitlines()]


MODELS = {row["name"]: row for row in rows("models.jsonl")}
(STATUS,) = rows("status.json")


def columns(name, labels):
    return zip(*((row["text"], row["label"]) for row in rows(name) if row["label"] in labels), strict=True)


@pytest.mark.parametrize("name", MODELS)
def test_model_file_keeps_its_counts_and_predicts_as_well(name):
    model, expected = Model.load(RELEASE / f"{name}.model"), MODELS[name]
    texts, labels = columns("held-out.jsonl", model.recipe.labels)
    assert (model.fingerprint(), model.label_counts) == (expected["fingerprint"], expected["label_counts"])
    before, now = np.array(expected["probabilities"]), model.predict(texts).probabilities
    right = [np.sum(np.array(model.recipe.labels)[each.argmax(axis=1)] == labels) for each in (before, now)]
    assert right[1] >= right[0] - 2  # of 150, where the standard error is over 4
    assert np.abs(now - before).mean() < (1e-4 if name == "textbook" else 0.05)


@pytest.mark.parametrize("name", MODELS)
def test_model_file_unlearns_all_that_it_learned_after_another_save(name, tmp_path):
    Model.load(RELEASE / f"{name}.model").save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    model.unlearn(*columns("examples.jsonl", model.recipe.labels))
    assert not model.classifier.counts.table.any()


def test_model_file_makes_the_features_that_it_counted():
    model = Model.load(RELEASE / "default.model")
    for row in rows("features.jsonl"):
        assert next(model.classifier.featurizer.blocks([row["text"]])).features.slots.tolist() == row["slots"]


def test_label_log_gives_the_same_labels(tmp_path):
    records = [consumer_record(row["value"].encode(), row["offset"]) for row in rows("label-log.jsonl")]
    released = Model.load(RELEASE / "default.model")  # for its vocabulary, with which the counts must be the same
    released.unlearn(*columns("examples.jsonl", released.recipe.labels))
    replica = Replica(Store(tmp_path / "labels.db"), released)
    replica.apply(records, records[-1].offset + 1)
    assert (replica.version, replica.model.label_counts) == (STATUS["model_version"], STATUS["labels"])
    assert replica.model.fingerprint() == STATUS["model_fingerprint"]
    for record in records:
        stored, decoded = json.loads(record.value), decode_record(record.value)
        assert not isinstance(decoded, LabelRecord) or stored.items() <= (decoded._asdict() | {"format": 1}).items()


def test_state_folder_exports_what_its_log_did(tmp_path):
    shutil.copytree(RELEASE / "state", tmp_path / "state")
    assert sentally("labels", "export", "--state-dir", tmp_path / "state", tmp_path / "export.jsonl").exit_code == 0
    exported = list(read_export(tmp_path / "export.jsonl"))
    released = list(read_export(RELEASE / "export.jsonl"))
    assert len(released) == 42
    assert all(old.items() <= new.items() for old, new in zip(released, exported, strict=True))


def test_export_is_restored_whole(bootstrap, tmp_path):
    with Deployment(bootstrap, tmp_path) as deployment:
        deployment.worker().ready()
        assert "42 restored" in deployment.cli("labels", "restore", RELEASE / "export.jsonl")
        assert deployment.learned()["labels"] == STATUS["labels"]
