"""Injects faults into a deployment under steady traffic, and checks what must hold after them."""

import json
import random
import shutil
import signal
import threading
from collections import Counter
from contextlib import contextmanager
from functools import partial

from sentally.admin.local_replica import read_log
from sentally.kafka.transactions import TRANSACTION_SECONDS
from support.traffic import TrafficGenerator
from support.worker import SENTALLY, Deployment, eventually

SESSION_SECONDS = 3
READABLE_SECONDS = 4 * TRANSACTION_SECONDS  # a killed scorer's transaction stays open until it times out
COMPACT_AT_ONCE = {"segment.ms": "500", "max.compaction.lag.ms": "500", "min.cleanable.dirty.ratio": "0.01"}


class Drill:
    """Injects faults. Each method returns once the workers run again, with no help but a restart of a killed one."""

    def __init__(self, system, seed=0, broker=None):
        self.system, self.topics, self.broker = system, system.topics, broker
        self.traffic = TrafficGenerator(",".join(system.settings.kafka.bootstrap_servers), system.topics, seed)
        self.replicas = []  # those that should be running
        self._random, self._unhealthy = random.Random(seed), []
        self._over = threading.Event()
        threading.Thread(target=self._watch_health, daemon=True).start()

    def close(self):
        self._over.set()
        self.traffic.stop()

    def begin(self, command=SENTALLY):
        self.scale(1, command)
        self.traffic.start()
        self.wait_until_caught_up()

    def faults(self):
        """Returns each kind of fault once, in the seed's order, between scaling from 1 to 3 replicas and back."""
        kinds = [self.kill_a_replica, self.kill_the_learner, self.freeze_a_replica, self.restart_the_broker]
        kinds += [self.add_partitions, self.compact_the_label_log, self.delete_a_state, self.truncate_a_state]
        return [self.scale_out, *self._random.sample(kinds, len(kinds)), self.scale_in]

    def failovers(self):
        """Returns each way for a node of a cluster to fail, in the seed's order. `broker` must be a LocalCluster."""
        kinds = [self.kill_the_logs_leader, self.kill_the_coordinator, self.freeze_a_broker, self.restart_each_broker]
        return [self.scale_out, *self._random.sample(kinds, len(kinds)), self.scale_in]

    def kill_the_logs_leader(self):
        self._work_without(self.broker.leader(self.topics.labels).kill)

    def kill_the_coordinator(self):
        self._work_without(self.broker.coordinator().kill)

    def restart_each_broker(self):
        for node in self.broker.nodes.values():
            self._work_without(node.stop)

    def freeze_a_broker(self):
        """Freezes a leader of reviews. A replica that starts meanwhile has it in its bootstrap list."""
        with self.broker.frozen(self.broker.leader(self.topics.reviews)):
            self.kill_a_replica()
            self.recovered()
        self.broker.start()

    def _work_without(self, end_a_node):
        end_a_node()
        self.recovered()
        self.broker.start()

    def scale_out(self):
        self.scale(3)

    def scale_in(self):
        self.scale(1)

    def scale(self, count, command=SENTALLY):
        self.replicas += [self.system.worker(command) for _ in range(count - len(self.replicas))]
        while len(self.replicas) > count:
            self.replicas.pop(self._random.randrange(len(self.replicas))).stop()
        for replica in self.replicas:
            replica.ready()

    def kill_a_replica(self):
        self._restart(self._random.choice(self.replicas))

    def kill_the_learner(self):
        self._restart(self.system.learner())

    def delete_a_state(self):
        self._restart(self._random.choice(self.replicas), shutil.rmtree)

    def truncate_a_state(self):
        def truncate(folder):
            file = self._random.choice([folder / "labels.db", *sorted(folder.glob("counts-*"))[-1:]])
            file.write_bytes(file.read_bytes()[: int(self._random.random() * file.stat().st_size)])

        self._restart(self._random.choice(self.replicas), truncate, cleanly=True)

    def freeze_a_replica(self):
        """Freezes the learner, which also scores, until the others have taken over both jobs."""
        frozen = self.system.learner()
        frozen.send_signal(signal.SIGSTOP)
        self.wait_until_caught_up()
        frozen.send_signal(signal.SIGCONT)

    def restart_the_broker(self):
        self._random.choice([self.broker.kill, self.broker.stop])()
        for replica in self.replicas:
            eventually(lambda it=replica: it.get("/readyz")[0] == 503, what="not ready in an outage")
            assert replica.get("/healthz")[0] == 200
        self.broker.start()

    def add_partitions(self):
        names = (self.topics.reviews, self.topics.feedback, self.topics.predictions)
        counts = {name: len(self.system.cluster.require(name).partitions) + 1 for name in names}
        self.system.admin.create_partitions(counts)

    def compact_the_label_log(self):
        """Waits for a compaction. The cleaner then goes on during the later faults."""

        def offsets():
            return {record.offset for record in self.system.records(self.topics.labels)}

        self.system.cluster.configure(self.topics.labels, COMPACT_AT_ONCE)
        before = offsets()
        eventually(lambda: before - offsets(), what="the cleaner removes a record")

    def wait_until_caught_up(self):
        """Waits until all that was sent so far is scored and learned."""
        self.system.drained(self.system.settings.kafka.group, self.topics.reviews)
        self.system.drained(self.topics.learner_group, self.topics.feedback)

    def recovered(self):
        """Waits until every replica is ready and owns a partition, and the backlog is gone."""
        for replica in self.replicas:
            replica.ready()
            eventually(partial(replica.series, "sentally_lag_records", topic=self.topics.reviews))
        self.wait_until_caught_up()

    def check(self, exactly_once=False):
        """Stops the traffic. Returns how many answers were repeats."""
        self.traffic.stop()
        self.traffic.flush()
        self.recovered()
        assert not self._unhealthy, "a replica was not live"
        for name in (self.topics.predictions, self.topics.dead_letters, self.topics.corrections):
            eventually(partial(self._is_readable, name), READABLE_SECONDS, f"no transaction holds up readers of {name}")
        letters = self.system.read(self.topics.dead_letters)
        self._check_labels(_places(letters, self.topics.feedback))
        return self._check_reviews(_places(letters, self.topics.reviews), exactly_once)

    def _is_readable(self, name):
        topic = self.system.cluster.require(name)
        return self.system.cluster.end_offsets(topic) == self.system.cluster.end_offsets(topic, committed=False)

    def _check_reviews(self, letters, exactly_once):
        answers = Counter(it["id"] for it in self.system.read(self.topics.predictions)) + letters
        sent = self.traffic.texts.keys() | self.traffic.refused[self.topics.reviews]
        unanswered, invented, repeats = sent - answers.keys(), answers.keys() - sent, answers.total() - len(answers)
        assert not unanswered, f"{len(unanswered)} reviews have no answer"
        assert not invented, f"{len(invented)} answers have no review"
        assert not (exactly_once and repeats), f"{repeats} answers are repeats"
        return repeats

    def _check_labels(self, letters):
        traffic, status = self.traffic, self.system.learned()
        last = {record.key: json.loads(record.value) for record in self.system.records(self.topics.labels)}
        live = {(it["id"], it["labeler"]): (it["label"], it["text"]) for it in last.values() if it.get("label")}
        expected = {key: (label, traffic.texts[key[0]]) for key, (_, label) in traffic.newest_labels.items() if label}
        assert live == expected, f"the live labels are wrong: {list(live.items() ^ expected.items())[:6]}"
        assert Counter(status["labels"]) == traffic.label_counts(), "the replicas count other labels"
        assert letters == Counter(traffic.refused[self.topics.feedback]), "bad feedback has not one letter each"
        self._check_corrections()
        with read_log(self.system.settings) as replayed:
            assert status["model_fingerprint"] == replayed.model.fingerprint(), "a fresh replay gives other counts"

    def _check_corrections(self):
        """Each review's corrections end with its label, and none repeats the one before it."""
        published = {}
        for correction in self.system.read(self.topics.corrections):
            assert correction["label"] != published.get(correction["id"]), f"a correction is repeated: {correction}"
            published[correction["id"]] = correction["label"]
        assert {review: label for review, label in published.items() if label} == self.traffic.live_labels()

    def _restart(self, replica, corrupt=None, cleanly=False):
        """Restarts a replica, which must not be ready until it is back at the version that it had."""
        version = replica.status()["model_version"]
        replica.stop() if cleanly else replica.kill()
        if corrupt:
            corrupt(replica.state_dir)
        replica.start().ready()
        assert replica.status()["model_version"] >= version, "ready before it had caught up"

    def _watch_health(self):
        while not self._over.wait(0.5):
            answers = (replica.get("/healthz", seconds=1) for replica in list(self.replicas))
            self._unhealthy += [body for status, body in answers if status not in (200, None)]


def _places(letters, topic):
    return Counter((it["partition"], it["offset"]) for it in letters if it["topic"] == topic)


@contextmanager
def open_drill(bootstrap, folder, delivery="at-least-once", **options):
    kafka = {"delivery": delivery, "session_timeout_seconds": SESSION_SECONDS}
    with Deployment(bootstrap, folder, partitions=4, feedback_partitions=2, kafka=kafka) as system:
        drill = Drill(system, **options)
        try:
            yield drill
        finally:
            drill.close()
