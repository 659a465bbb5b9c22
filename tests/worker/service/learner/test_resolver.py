import random
from collections import Counter

import numpy as np
import pytest

from sentally.labellog.counting import newest_live
from sentally.labellog.records import ConstantsRecord, Outcome
from sentally.labellog.replica import Replica
from sentally.labellog.store import Store
from sentally.service.learner.constants import ConstantsRefresher
from sentally.service.learner.resolver import LabelResolver
from sentally_model import Model
from support.labels import apply, draft

GOOD, BAD = "positive", "negative"


class Learner:
    """Runs the learner's parts, with a list in place of the log."""

    def __init__(self):
        self.model, self.replica, self.log = Model(spellings=False), empty_replica(), []
        self._resolver, self._constants = LabelResolver(self.model), ConstantsRefresher(self.model)

    def take(self, *drafts):
        store = self.replica.store
        resolution = self._resolver.resolve(list(drafts), store.records_by_review({it.id for it in drafts}))
        records = [
            *resolution.records,
            *filter(None, [self._constants.record_after(resolution.records, store, at_once=True)]),
        ]
        apply(self.replica, records)
        self.log += records
        return resolution


def empty_replica():
    return Replica(Store(":memory:"), Model(spellings=False))


@pytest.mark.parametrize("seed", range(6))
def test_late_repeated_and_scattered_feedback_ends_as_a_dictionary_would(seed):
    rng, words = random.Random(seed), ["good", "bad", "not", "zorbly", "flumpy", "very"]
    texts = [" ".join(rng.choices(words, k=4)) for _ in range(3)]
    sent = [
        draft(f"r{rng.randrange(25)}", rng.choice([GOOD, BAD, None]), rng.choice(texts), rng.choice("abc"))
        ._replace(labeled_at=rng.randrange(20), audit=rng.random() < 0.3)
        for _ in range(200)
    ]  # fmt: skip
    arrivals = [it._replace(partition=rng.randrange(3), offset=n) for n, it in enumerate(rng.choices(sent, k=400))]
    learner, rest, reported = Learner(), arrivals, Counter()
    while rest:
        size = rng.choice([1, 2, 60])
        reported.update((it.id, it.reported) for it in learner.take(*rest[:size]).first_predictions)
        rest = rest[size:]

    in_order = sorted(arrivals, key=lambda it: (it.labeled_at, it.partition, it.offset))
    newest = {(it.id, it.labeler): it for it in in_order}
    expected = {it.id: (it.label, it.text) for it in in_order if it.label and newest[it.id, it.labeler] is it}
    live = filter(None, map(newest_live, learner.replica.store.reviews()))
    assert {it.id: (it.label, it.text) for it in live} == expected
    assert learner.model.label_counts == dict.fromkeys([GOOD, BAD], 0) | Counter(it for it, _ in expected.values())
    assert set(reported.values()) == {1}

    last_of_key = {record.key: record for record in learner.log}
    from_compacted = empty_replica()
    apply(from_compacted, [record for record in learner.log if last_of_key[record.key] is record])
    for model in (learner.replica.model, from_compacted.model):
        assert model.fingerprint() == learner.model.fingerprint()
        assert np.array_equal(model.predict(texts).probabilities, learner.model.predict(texts).probabilities)


def trained_learner():
    learner = Learner()
    learner.take(*(draft(f"{label}{n}", label, f"{word} w{n}") for n in range(60) for label, word in WORDS.items()))
    return learner


WORDS = {GOOD: "lovely", BAD: "horrid"}


def test_agreeing_with_a_correction_neither_erases_it_nor_is_judged_with_it():
    learner, sarcasm = trained_learner(), "lovely, it broke at once"
    (correction,) = learner.take(draft("r", BAD, sarcasm, at=1)).records
    assert (correction.missed, correction.predicted) == (True, GOOD)
    before = learner.model.fingerprint()

    second, repeat = learner.take(draft("r", BAD, sarcasm, "b", at=2), draft("r", BAD, sarcasm, at=3)).records
    assert (second.missed, second.predicted, repeat.outcome) == (True, GOOD, Outcome.REPEATED)
    assert learner.model.fingerprint() == learner.replica.model.fingerprint() == before


def test_a_late_label_loses_to_the_retraction_of_one_that_was_never_seen():
    learner = Learner()
    assert len(learner.take(draft("r", None, at=5)).records) == 1
    assert learner.take(draft("r", GOOD, at=4)).outdated == 1
    assert learner.model.fingerprint() == Model().fingerprint()


def test_a_restored_record_beats_its_own_feedback_read_again_from_another_partition():
    learner = Learner()
    learner.take(draft("r", GOOD, at=5, partition=2))
    (record,) = learner.take(draft("r", GOOD, at=5, outcome=Outcome.RESTORED, missed=True, predicted=BAD)).records
    assert (record.outcome, record.missed) == (Outcome.RESTORED, True)


def test_only_audit_labels_move_the_calibration():
    def corrections(audit):
        learner = trained_learner()
        for n in range(4):  # confident predictions, of which half are wrong
            texts = [(f"c{n}-{m}", GOOD if m % 2 else BAD, "lovely" if m % 4 < 2 else "horrid") for m in range(40)]
            learner.take(*(draft(*text, audit=audit) for text in texts))
        learner.take()
        return learner.replica.model.constants.fitted

    shipped = Model().constants.fitted
    assert corrections(audit=False) == shipped
    assert corrections(audit=True).slope < shipped.slope


def test_a_replica_with_other_labels_stores_what_it_cannot_count_and_finds_its_own_constants():
    replica = empty_replica()
    apply(
        replica,
        [draft("r", "neutral"), draft("s", GOOD), draft("t", GOOD), draft("u", BAD), ConstantsRecord("another", {})],
    )
    assert replica.model.label_counts == {GOOD: 2, BAD: 1}
    assert sorted(replica.store.labels_in_use()) == [BAD, "neutral", GOOD]
    replica.refresh_own_constants()
    assert replica.model.constants != Model().constants
