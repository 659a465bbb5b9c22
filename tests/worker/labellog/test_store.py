import io
import random
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest

from sentally.admin.export import write_export
from sentally.labellog import store as store_module
from sentally.labellog.replica import Replica
from sentally.labellog.store import Store, is_corruption
from sentally.labellog.withdrawal import Withdrawal
from sentally_model import Model
from support.labels import apply, draft

LABELS = [draft(f"r{n}", "positive", f"text {n % 5}", labeler, at=n) for n in range(6) for labeler in ("ann", "bob")]


def put(store, records):
    store.put((record, record.encode()) for record in records)


def retract_everything(store):
    """Uses each way to find labels that are to be taken back, and returns what they found."""
    found = [store.metadata(), store.labels_in_use(), sorted(store.oldest_first())]
    found.append(sorted(store.live_labels_of({"r1", LABELS[0].digest})))
    for withdrawal in (Withdrawal("r3", None, None), Withdrawal(None, "ann", 1)):
        found.append(labels := list(store.matching(withdrawal)))
        put(store, [label.retraction(0, 0, 0) for label in labels])
    reviews = {label.id for label in LABELS}
    found.append(store.records_by_review(reviews))
    put(store, [label.retraction(0, 0, 0) for label in LABELS])
    return [*found, store.records_by_review(reviews)]


def test_a_flipped_bit_is_either_noticed_or_harmless(tmp_path, request):
    path, rng = tmp_path / "labels.db", random.Random(0)
    with closing(Store(path)) as store:
        put(store, LABELS)
        store.commit({"position": 12})
        whole, expected = path.read_bytes(), retract_everything(store)
    used = [at for at in range(len(whole)) if any(whole[max(at - 2, 0) : at + 3])]
    noticed = 0
    for at in used if request.config.option.long else rng.sample(used, 500):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :])
        try:
            with closing(Store(path)) as store:
                is_rebuilt = not store.metadata()
                outcome = is_rebuilt or retract_everything(store) == expected or "a wrong result"
        except sqlite3.Error as error:
            outcome, noticed = is_corruption(error) or error, noticed + 1
        assert outcome is True, f"byte {at}"
    assert noticed > 250


def test_an_export_reads_each_record_a_fixed_number_of_times(monkeypatch):
    store, decode, decoded = Store(":memory:"), store_module.decode_record, []
    put(store, [draft("r", "positive", labeler=f"labeler {n}", at=n) for n in range(200)])
    monkeypatch.setattr(store_module, "decode_record", lambda value: decoded.append(1) or decode(value))
    write_export(exported := io.BytesIO(), store)
    assert exported.getvalue().count(b"not_counted") == 199
    assert len(decoded) <= 2 * 200


@pytest.mark.parametrize("reviews", [1, 100], ids=["many labelers", "many reviews"])
def test_small_retractions_do_not_load_all_their_texts_at_once(tmp_path, reviews):
    replica = Replica(Store(tmp_path / "labels.db"), Model(spellings=False))
    labels = [draft(f"r{n % reviews}", "positive", f"{n % reviews} " + "x" * 500_000, f"by {n}") for n in range(100)]
    apply(replica, labels)
    tracemalloc.start()
    try:
        apply(replica, [label.retraction(0, 0, 1) for label in labels])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert replica.model.label_counts["positive"] == 0
    assert peak < 25_000_000


def test_a_store_of_the_release_is_never_resumed(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "released" / "0.1.0" / "state" / "labels.db", tmp_path)
    with closing(Store(tmp_path / "labels.db")) as store:
        assert store.metadata()["version"] == 50
        assert "format" not in store.metadata()
