import random
from collections import Counter

import numpy as np
import pytest

from sentally.labellog.counting import newest_live
from sentally.labellog.erasure import erased_labels, erasure_of, erasures_of_texts
from sentally.labellog.records import ConstantsRecord, Outcome, Source, digest_of
from sentally.labellog.replica import Replica
from sentally.labellog.store import Store
from sentally.labellog.withdrawal import Withdrawal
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
        resolution = self._resolver.resolve(list(drafts), store)
        records = [
            *resolution.records,
            *filter(None, [self._constants.record_after(resolution.records, store, at_once=True)]),
        ]
        apply(self.replica, records)
        self.log += records
        assert self.model.fingerprint() == self.replica.model.fingerprint()
        return resolution

    def live(self):
        """Returns the label and the labeler that count, by review."""
        return {it.id: (it.label, it.labeler) for it in map(newest_live, self.replica.store.reviews()) if it}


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
    learner, rest, reported, followed = Learner(), arrivals, Counter(), {}
    while rest:
        size = rng.choice([1, 2, 60])
        resolution = learner.take(*rest[:size])
        reported.update((it.id, it.reported) for it in resolution.first_predictions)
        for review, (before, after) in resolution.live_changes.items():
            assert followed.get(review) == before != after
            followed[review] = after
        rest = rest[size:]

    in_order = sorted(arrivals, key=lambda it: (it.labeled_at, it.partition, it.offset))
    newest = {(it.id, it.labeler): it for it in in_order}
    expected = {it.id: (it.label, it.text) for it in in_order if it.label and newest[it.id, it.labeler] is it}
    live = list(filter(None, map(newest_live, learner.replica.store.reviews())))
    assert sorted(live) == sorted(filter(None, followed.values()))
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
    assert learner.take(draft("r", GOOD, at=4)).unwritten == {Outcome.OUTDATED: 1}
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
        return learner.replica.model.constants

    corrected, audited = corrections(audit=False), corrections(audit=True)
    assert corrected.fitted == Model().constants.fitted
    assert audited.curve.slope < corrected.curve.slope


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


def imported(review, label, at, source=Source.IMPORT, text="some words", labeler="file"):
    return draft(review, label, text, labeler, at, source=source)


def updated(label, at):
    return draft("r", label, labeler="row", at=at, source=Source.UPDATE)


def retracted(label, at):
    return Withdrawal(label.id, None, None).retraction(label, 0, 0, at)


ROW = draft("r", GOOD, labeler="row", at=1)
REVOKED_ROW = Withdrawal(None, "row", None).retraction(ROW, 0, 0, 2)
IMPORTS = {
    "an update of another column undoes no correction": ([ROW, draft("r", BAD, at=2), updated(GOOD, 3)], (BAD, "a")),
    "nor if the row is new to the log": ([draft("r", BAD, at=2), updated(GOOD, 3)], (BAD, "a")),
    "nor a revoke": ([ROW, REVOKED_ROW, updated(GOOD, 3)], None),
    "nor a retraction": ([ROW, retracted(ROW, 2), updated(GOOD, 3)], None),
    "a changed rating is news": ([ROW, draft("r", GOOD, at=2), updated(BAD, 3)], (BAD, "row")),
    "also after a revoke": ([ROW, REVOKED_ROW, updated(BAD, 3)], (BAD, "row")),
    "and after a middle rating": ([ROW, updated(None, 2), updated(GOOD, 3)], (GOOD, "row")),
    "also in a snapshot": (
        [imported("r", None, 1, Source.SNAPSHOT), imported("r", GOOD, 2, Source.SNAPSHOT)],
        (GOOD, "file"),
    ),
    "a later import loses to a person": ([draft("r", BAD, at=1), imported("r", GOOD, 2)], (BAD, "a")),
    "even under that person's name": ([draft("r", BAD, at=1), imported("r", GOOD, 2, labeler="a")], (BAD, "a")),
    "and counts once theirs is retracted": (
        [draft("r", BAD, at=1), imported("r", GOOD, 2), draft("r", None, at=3)],
        (GOOD, "file"),
    ),
    "a repeat is not newer than another file": (
        [imported("r", GOOD, 1), imported("r", BAD, 2, labeler="fixes"), imported("r", GOOD, 3)],
        (BAD, "fixes"),
    ),
    "an edited row is news": ([imported("r", GOOD, 1), imported("r", BAD, 2)], (BAD, "file")),
    "a retracted row stays retracted": (
        [imported("r", GOOD, 1), draft("r", None, labeler="file", at=2), imported("r", GOOD, 3)],
        None,
    ),
    "unless it has been fixed": (
        [imported("r", GOOD, 1), draft("r", None, labeler="file", at=2), imported("r", BAD, 3)],
        (BAD, "file"),
    ),
    "a snapshot undoes no revoke": (
        [imported("r", GOOD, 1), imported("r", GOOD, 1).retraction(0, 1, 2), imported("r", GOOD, 3, Source.SNAPSHOT)],
        None,
    ),
    "a file from before imports were marked becomes one": (
        [draft("r", BAD, at=1), imported("r", GOOD, 2, source=None), imported("r", GOOD, 3)],
        (BAD, "a"),
    ),
}


@pytest.mark.parametrize("case", IMPORTS)
@pytest.mark.parametrize("size", [1, 3])
def test_imports(case, size):
    (drafts, expected), learner = IMPORTS[case], Learner()
    for _ in range(2):
        for first in range(0, len(drafts), size):
            learner.take(*drafts[first : first + size])
        assert learner.live().get("r") == expected


@pytest.mark.parametrize("ids", [[None, "r"], ["r", None], [None, "r", None, "r"]])
@pytest.mark.parametrize("size", [1, 4])
def test_a_labelers_text_counts_once_with_and_without_its_id(ids, size):
    learner, digest = Learner(), digest_of("some words")
    drafts = [imported(review or digest, GOOD, at) for at, review in enumerate(ids)]
    for first in range(0, len(drafts), size):
        learner.take(*drafts[first : first + size])
    assert learner.live() == {"r": (GOOD, "file")}
    learner.take(draft(digest, None, labeler="file", at=9))
    assert learner.live() == {}


TEXT = digest_of("some words")
SAME_TEXT = {
    "a file without ids beside a correction": ([draft("r", BAD, at=1), imported(TEXT, GOOD, 2)], {"r": (BAD, "a")}),
    "a correction beside a file without ids": ([imported(TEXT, GOOD, 1), draft("r", BAD, at=2)], {"r": (BAD, "a")}),
    "a file with ids beside a label by text": ([draft(TEXT, BAD, at=1), imported("r", GOOD, 2)], {"r": (BAD, "a")}),
    "a label by text beside a file with ids": ([imported("r", GOOD, 1), draft(TEXT, BAD, at=2)], {"r": (BAD, "a")}),
    "the file counts once the correction is gone": (
        [imported(TEXT, GOOD, 1), draft("r", BAD, at=2), draft("r", None, at=3)],
        {"r": (GOOD, "file")},
    ),
    "a file without ids beside two corrections": (
        [draft("r", BAD, at=1), draft("s", BAD, at=2), imported(TEXT, GOOD, 3)],
        {"r": (BAD, "a"), "s": (BAD, "a")},
    ),
    "a label by text picks none of several ids": (
        [draft("r", GOOD, at=1), draft("s", GOOD, at=2), draft(TEXT, BAD, at=3)],
        {"r": (GOOD, "a"), "s": (GOOD, "a"), TEXT: (BAD, "a")},
    ),
    "a retraction by text ties its labeler to no id": (
        [draft(TEXT, None, at=1), imported("r", GOOD, 2), imported("s", GOOD, 3), draft(TEXT, BAD, at=4)],
        {"r": (GOOD, "file"), "s": (GOOD, "file"), TEXT: (BAD, "a")},
    ),
    "a label by text keeps the id that was the only one": (
        [draft("r", GOOD, at=1), draft(TEXT, BAD, at=2), draft("s", GOOD, at=3)],
        {"r": (BAD, "a"), "s": (GOOD, "a")},
    ),
}


@pytest.mark.parametrize("case", SAME_TEXT)
@pytest.mark.parametrize("size", [1, 2, 3])
def test_one_text_with_and_without_ids(case, size):
    (drafts, expected), learner = SAME_TEXT[case], Learner()
    for _ in range(2):
        for first in range(0, len(drafts), size):
            learner.take(*drafts[first : first + size])
        assert learner.live() == expected


@pytest.mark.parametrize("first", ["r", TEXT])
@pytest.mark.parametrize("again", ["r", TEXT])
@pytest.mark.parametrize("labeler", ["file", "renamed"])
def test_no_import_brings_a_retracted_label_back(first, again, labeler):
    learner, label = Learner(), imported(first, GOOD, 1)
    learner.take(label)
    learner.take(retracted(label, 2))
    assert learner.take(imported(again, GOOD, 3, labeler=labeler)).unwritten == {Outcome.OUTDATED: 1}
    assert learner.live() == {}
    learner.take(imported(again, BAD, 4, labeler=labeler))
    assert list(learner.live().values()) == [(BAD, labeler)]


def test_a_labelers_undo_keeps_no_file_out():
    learner = Learner()
    learner.take(draft("r", GOOD, at=1), draft("r", None, at=2))
    learner.take(imported("r", GOOD, 3))
    assert learner.live() == {"r": (GOOD, "file")}


def test_an_erasure_covers_the_forms_that_a_file_gives_a_text():
    learner, forms = Learner(), ["Title\nit is\nbad", "it is\r\nbad", "it is\nbad"]
    learner.take(draft("r", BAD, "Title\nit is\r\nbad"))
    learner.take(*(imported(digest_of(text), BAD, 1, text=text) for text in [*forms, "bad", "Title"]))
    erasures = erasures_of_texts([erasure_of("r")], learner.replica.store)
    erased = {label.text for label, _ in erased_labels(erasures, learner.replica.store)}
    assert erased == {"Title\nit is\r\nbad", *forms}


def test_a_correction_follows_its_text_to_the_reviews_id():
    learner, digest = trained_learner(), digest_of("some words")
    learner.take(imported(digest, GOOD, 1), draft(digest, BAD, at=2))
    before = learner.model.fingerprint()
    learner.take(imported("r", GOOD, 3))
    assert (learner.live()["r"], learner.live().get(digest), learner.model.fingerprint()) == ((BAD, "a"), None, before)


def test_reviews_with_their_own_ids_may_have_the_same_text():
    learner = Learner()
    learner.take(imported("r", GOOD, 1), imported("s", GOOD, 2))
    assert learner.live().keys() == {"r", "s"}


@pytest.mark.parametrize("outcome", [Outcome.LEARNED, Outcome.RESTORED])
def test_no_label_of_an_erased_id_or_text_is_written(outcome):
    learner = Learner()
    learner.take(erasure_of("r"), erasure_of(digest_of("private")))
    labels = [draft("r", GOOD, at=1), draft("r", GOOD, None, at=2), draft("s", GOOD, "private", at=3)]
    resolution = learner.take(*(label._replace(outcome=outcome) for label in labels))
    assert (resolution.records, len(resolution.erased)) == ([], 3)
