import random
import re

import pytest

from sentally.errors import BadState
from sentally.kafka.admin import Topic
from sentally.labellog.checkpoints import LogTail, lock_state_folder
from sentally.labellog.records import ConstantsRecord
from sentally_model import Recipe
from support.labels import apply, consumer_record, draft

LOG = Topic("labels", "the id", (), frozenset())


@pytest.fixture
def folder(tmp_path):
    with lock_state_folder(tmp_path / "state") as folder:
        yield folder


@pytest.fixture
def fingerprint(folder):
    """Returns the fingerprint of a checkpoint at offset 300, after which the worker applied more and crashed."""
    replica = folder.open(Recipe(), LOG, 0)
    apply(replica, [draft(f"r{n}", "positive", f"text {n} " * 30) for n in range(300)])
    folder.checkpoint(replica, LOG)
    saved = replica.model.fingerprint()
    apply(replica, [draft("r0", None), draft("late", "negative")])
    replica.store.close()
    return saved


def test_a_crash_goes_back_to_the_checkpoint_in_counts_and_records_alike(folder, fingerprint):
    replica = folder.open(Recipe(), LOG, 302)
    assert (replica.position, replica.model.fingerprint()) == (300, fingerprint)
    assert replica.store.labels_in_use() == ["positive"]


@pytest.mark.parametrize("pattern", ["labels.db", "counts-*"])
@pytest.mark.parametrize("kept", [None, 0, 0.01, 0.6])
def test_lost_or_cut_state_starts_over(folder, fingerprint, pattern, kept):
    (file,) = folder.path.glob(pattern)
    file.unlink() if kept is None else file.write_bytes(file.read_bytes()[: int(file.stat().st_size * kept)])
    replica = folder.open(Recipe(), LOG, 302)
    assert (replica.position, replica.store.labels_in_use(), replica.model.label_counts["positive"]) == (0, [], 0)


def test_state_of_another_recipe_starts_over(folder, fingerprint):
    assert folder.open(Recipe(preset="binary"), LOG, 302).position == 0


@pytest.mark.parametrize(
    ("topic_id", "end", "cause"), [("new id", 500, "recreated"), ("the id", 299, "ends at offset 299")]
)
def test_state_that_may_be_the_last_copy_is_refused_and_kept(folder, fingerprint, topic_id, end, cause):
    with pytest.raises(BadState, match=cause):
        folder.open(Recipe(preset="binary"), Topic("labels", topic_id, (), frozenset()), end)
    assert folder.open(Recipe(), LOG, 302).model.fingerprint() == fingerprint


def test_state_is_refused_and_kept_if_the_log_differs_from_its_tail(folder, fingerprint):
    replica, tail, asked = folder.open(Recipe(), LOG, 302), LogTail(leader_epoch=7), []
    tail.extend([consumer_record(b"%d" % offset, offset) for offset in range(300)])
    folder.checkpoint(replica, LOG, tail)
    replica.store.close()
    with pytest.raises(BadState, match="has others in their place"):
        folder.open(Recipe(preset="binary"), LOG, 500, has_diverged=lambda *read: asked.append(read) or True)
    assert asked == [(300, tail)]
    assert (tail.has(consumer_record(b"299", 299)), tail.has(consumer_record(b"other", 299))) == (True, False)
    assert folder.open(Recipe(), LOG, 302).model.fingerprint() == fingerprint


@pytest.mark.parametrize(("topic_id", "end"), [("new id", 500), ("the id", 0)])
def test_state_without_labels_starts_over_on_another_log_whatever_its_version(folder, topic_id, end):
    replica = folder.open(Recipe(), LOG, 0)
    apply(replica, [ConstantsRecord("a recipe", {})])
    folder.checkpoint(replica, LOG)
    replica.store.close()
    assert replica.version > 0
    assert folder.open(Recipe(), Topic("labels", topic_id, (), frozenset()), end).position == 0


def test_a_folder_takes_one_worker(folder):
    with pytest.raises(BadState, match="in use"), lock_state_folder(folder.path):
        pass


@pytest.mark.parametrize("seed", range(4))
def test_no_byte_of_a_retracted_text_stays_on_disk(folder, seed):
    rng, replica, live, gone = random.Random(seed), folder.open(Recipe(), LOG, 0), {}, set()
    for turn in range(12):
        records = []
        for review in rng.sample(range(1500), 400):
            if review in live:
                gone.add(live.pop(review))
            if rng.random() < 0.6:
                live[review] = f"<{turn}:{review}>"
            text = live.get(review, "") * rng.choice([1, 5, 40, 300])
            records.append(draft(str(review), "positive" if text else None, text))
        apply(replica, records)
    folder.checkpoint(replica, LOG)
    on_disk = {mark.decode() for file in folder.path.iterdir() for mark in re.findall(rb"<\d+:\d+>", file.read_bytes())}
    assert on_disk >= set(live.values())
    assert not on_disk & gone
