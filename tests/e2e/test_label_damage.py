"""Tests that damage to stored feedback or labels is noticed, and stops nothing else."""

from support.label_commands import live_labels, run
from support.segments import flip, overwrite_batch

GOOD, BAD = "positive", "negative"


def test_a_damaged_feedback_batch_and_a_flipped_bit_in_the_state_defeat_no_retraction(deploy, bootstrap):
    system = deploy()
    worker = system.worker().ready()
    empty = system.learned()
    system.feedback(*({"id": review, "text": f"zorbly {review}", "label": BAD} for review in ("r-one", "r-two")))
    system.learned()
    worker.stop()

    store = worker.state_dir / "labels.db"
    store.write_bytes(store.read_bytes().replace(b'"id":"r-one"', b'"id":"r-onm"'))
    (lost,) = system.feedback({"id": "lost", "text": "in a damaged batch", "label": GOOD})
    system.feedback({"id": "r-one", "label": None})
    overwrite_batch(bootstrap, system.topics.feedback, lost.offset, flip(80))

    worker.start().ready()
    assert "1 retracted" in run(system, "labels", "retract", "r-two", "--yes")
    assert system.learned()["model_fingerprint"] == empty["model_fingerprint"]
    assert not live_labels(system)
    assert "corrupt" in worker.log()
    (letter,) = system.read(system.topics.dead_letters)
    assert (letter["reason"], letter["offset"]) == ("corrupt_batch", lost.offset)
