"""Runs the seeded crash drill, and shows that it can fail. `--long` and `--seed` extend it."""

import signal
import time

import pytest

from support import injected_bugs
from support.drill import open_drill
from support.injected_bugs import TRIGGER_ID, worker_with_bugs
from support.worker import eventually

LONG_ROUNDS = 3


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_faults_under_steady_traffic_lose_nothing(own_broker, tmp_path, request, delivery):
    seed, rounds = request.config.option.seed, LONG_ROUNDS if request.config.option.long else 1
    with open_drill(own_broker.address, tmp_path, delivery, seed=seed, broker=own_broker) as drill:
        drill.begin()
        for fault in [fault for _ in range(rounds) for fault in drill.faults()]:
            began = time.monotonic()
            fault()
            drill.recovered()
            print(f"seed {seed}: {fault.__name__} took {time.monotonic() - began:.1f} s")
        repeats = drill.check(exactly_once=delivery == "exactly-once")
        print(f"{len(drill.traffic.texts)} reviews, {repeats} repeats, {len(drill.traffic.newest_labels)} labels")


def test_a_scorer_that_commits_before_delivery_fails_the_check(bootstrap, tmp_path):
    with open_drill(bootstrap, tmp_path) as drill:
        drill.scale(1, worker_with_bugs(injected_bugs.commits_before_delivery))
        drill.traffic.review(TRIGGER_ID, "Committed, and never delivered.")
        drill.traffic.flush()
        eventually(lambda: drill.replicas[0].frozen, what="the scorer freezes")
        drill.replicas.pop().kill()
        drill.scale(1)
        with pytest.raises(AssertionError, match="reviews have no answer"):
            drill.check()


def resume_a_zombie_after_its_label_is_retracted(drill, *bugs):
    traffic = drill.traffic
    drill.scale(1, worker_with_bugs(*bugs))
    zombie = drill.system.learner()
    traffic.review(TRIGGER_ID, "Labelled and then retracted.")
    traffic.label(TRIGGER_ID, "ann", "positive", "Labelled and then retracted.")
    traffic.flush()
    eventually(lambda: zombie.frozen, what="the learner freezes")
    traffic.label(TRIGGER_ID, "ann", None)
    traffic.flush()
    drill.replicas.append(drill.system.worker())
    drill.wait_until_caught_up()

    zombie.send_signal(signal.SIGCONT)
    eventually(lambda: zombie.metric("sentally_loop_failures_total", loop="learner"), what="it tries to commit")


@pytest.mark.parametrize(
    "freeze",
    [
        injected_bugs.freezes_before_it_writes,
        pytest.param(injected_bugs.freezes_before_it_commits, marks=pytest.mark.long),
    ],
)
def test_a_learner_that_wakes_from_a_freeze_cannot_revive_a_retracted_label(bootstrap, tmp_path, freeze):
    with open_drill(bootstrap, tmp_path) as drill:
        resume_a_zombie_after_its_label_is_retracted(drill, freeze)
        drill.check()


def test_a_learner_without_fencing_fails_the_check(bootstrap, tmp_path):
    with open_drill(bootstrap, tmp_path) as drill:
        resume_a_zombie_after_its_label_is_retracted(
            drill, injected_bugs.freezes_before_it_writes, injected_bugs.has_no_fencing
        )
        with pytest.raises(AssertionError, match=f"the live labels are wrong.*{TRIGGER_ID}"):
            drill.check()
