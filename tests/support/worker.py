"""Runs real worker processes on real Kafka, with topics and groups of their own."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import ExitStack, suppress
from functools import cached_property
from http.client import HTTPException

import orjson
from kafka.errors import KafkaError
from prometheus_client.parser import text_string_to_metric_families

from sentally.broker import ManagedProcess, free_port
from sentally.errors import NoBroker
from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import open_admin, open_consumer, open_producer
from sentally.kafka.reading import read_between
from sentally.kafka.topics import create_inputs
from sentally.kafka.transactions import wait_for_acks
from sentally.settings import Settings, Topics

SENTALLY = (sys.executable, "-m", "sentally")
TIMEOUT_SECONDS = 120  # only a failing test waits this long; the first start on a machine compiles the loops
LOCAL_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(check, seconds=TIMEOUT_SECONDS, what=None):
    """Returns the first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not within {seconds} s: {what or check}"
        time.sleep(0.05)
    return result


def merged(settings, changes):
    return {section: settings.get(section, {}) | changes.get(section, {}) for section in settings | changes}


def environment(settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SENTALLY_")}
    return inherited | {
        f"SENTALLY_{section}__{key}".upper(): json.dumps(value) if isinstance(value, dict | list | bool) else str(value)
        for section, keys in settings.items()
        for key, value in keys.items()
    }


class Worker:
    """Runs one replica. It keeps its port and state folder when it is started again."""

    def __init__(self, folder, settings, command=SENTALLY):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.state_dir, self.port = folder, folder / "state", free_port()
        self.settings = merged({"state": {"dir": self.state_dir}, "http": {"port": self.port}}, settings)
        self._command, self._processes = command, []

    def start(self, **changes):
        self.settings = merged(self.settings, changes)
        log = self.folder / f"{len(self._processes)}.log"
        self._processes.append(ManagedProcess([*self._command, "run"], log, environment(self.settings)))
        return self

    @property
    def process(self):
        return self._processes[-1]

    @property
    def frozen(self):
        return os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None

    def log(self):
        """Returns the output of all its runs."""
        return "".join(process.output() for process in self._processes)

    def get(self, path, seconds=10):
        """Returns the status code and the body, or None and "" if nothing answers."""
        try:
            with LOCAL_HTTP.open(f"http://127.0.0.1:{self.port}{path}", timeout=seconds) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()
        except (OSError, HTTPException):
            return None, ""

    def status(self):
        return json.loads(self.get("/status")[1] or "{}")

    def series(self, name, **labels):
        """Returns the values of the series that have these labels."""
        samples = (it for family in text_string_to_metric_families(self.get("/metrics")[1]) for it in family.samples)
        return [it.value for it in samples if it.name == name and labels.items() <= it.labels.items()]

    def metric(self, name, **labels):
        return sum(self.series(name, **labels))

    def ready(self, seconds=TIMEOUT_SECONDS):
        def answers():
            assert self.process.running, self.process.output()
            return self.get("/readyz")[0] == 200

        eventually(answers, seconds, "the worker is ready")
        return self

    def send_signal(self, number):
        os.kill(self.process.pid, number)

    def stop(self):
        self.send_signal(signal.SIGTERM)
        assert self.exit_status() == 0, self.process.output()

    def kill(self):
        for process in self._processes:
            process.kill()

    def exit_status(self, seconds=40):
        eventually(lambda: not self.process.running, seconds, "the worker exits")
        return self.process.wait()

    def refusal(self, seconds=TIMEOUT_SECONDS):
        """Returns the message with which it refuses to run."""
        assert self.exit_status(seconds) == 1, self.process.output()
        return re.search(r"^error: (.*)", self.process.output(), re.MULTILINE)[1]


class Deployment:
    """Holds topics, and the workers on them. Settings go in by section: `Deployment(…, kafka={"delivery": …})`."""

    def __init__(self, bootstrap, folder, partitions=2, feedback_partitions=1, create=True, **sections):
        name = f"t{uuid.uuid4().hex[:8]}"
        topics = {role: f"{name}-{role}" for role in Topics.model_fields}
        self.sections = merged({"kafka": {"bootstrap_servers": bootstrap, "group": name}, "topics": topics}, sections)
        self.settings = Settings.model_validate(self.sections)
        self.topics, self.folder, self.workers = self.settings.topics, folder, []
        self._clients = ExitStack()
        if create:
            self.cluster.create(self.topics.feedback, feedback_partitions, {})
            create_inputs(self.cluster, self.topics, partitions)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            if "pytest" in sys.modules:
                print(f"--- {worker.folder.name}\n{worker.log()[-6000:]}")  # pytest shows it if the test fails
        with self._clients, suppress(KafkaError, NoBroker):
            self.admin.delete_topics([topic for _, topic in self.topics.by_role], raise_errors=False)
        for worker in self.workers:
            assert "Traceback" not in worker.log(), worker.log()

    @cached_property
    def cluster(self):
        return self._clients.enter_context(open_cluster(self.settings.kafka))

    @cached_property
    def admin(self):
        return self._clients.enter_context(open_admin(self.settings.kafka))

    @cached_property
    def producer(self):
        return self._clients.enter_context(open_producer(self.settings.kafka, linger_ms=2))

    def reconnect(self):
        """Drops the test's own clients, whose sequence numbers a broker that has lost records would refuse."""
        self._clients.close()
        for client in ("cluster", "admin", "producer"):
            vars(self).pop(client, None)

    def worker(self, command=SENTALLY, **changes):
        """Starts a worker, without waiting for it."""
        self.workers.append(Worker(self.folder / f"worker{len(self.workers)}", merged(self.sections, changes), command))
        return self.workers[-1].start()

    def cli(self, *arguments, stdin="", status=0, **changes):
        """Runs a command with the deployment's settings, and gives what it printed."""
        env, command = environment(merged(self.sections, changes)), [*SENTALLY, *map(str, arguments)]
        done = subprocess.run(command, env=env, cwd=self.folder, input=stdin, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def send(self, topic, messages, **options):
        """Sends dictionaries as JSON, and anything else as it is."""
        values = (orjson.dumps(it) if isinstance(it, dict) else it for it in messages)
        return wait_for_acks([self.producer.send(topic, value, **options) for value in values])

    def review(self, *messages, **options):
        return self.send(self.topics.reviews, messages, **options)

    def feedback(self, *messages, **options):
        return self.send(self.topics.feedback, messages, **options)

    def records(self, name, starts=None):
        """Returns all that is committed in a topic."""
        if not (topic := self.cluster.describe(name)):
            return []
        with open_consumer(self.settings.kafka, fetch_max_wait_ms=20) as consumer:
            batches = read_between(
                consumer, starts or self.cluster.beginning_offsets(topic), self.cluster.end_offsets(topic)
            )
            return [record for batch in batches for record in batch]

    def read(self, name, at_least=0, seconds=TIMEOUT_SECONDS):
        """Returns a topic's values as JSON, once it has at least that many."""
        found = []

        def enough():
            found[:] = self.records(name)
            return len(found) >= at_least

        eventually(enough, seconds, f"{at_least} records in {name}")
        return [json.loads(record.value) for record in found]

    def drained(self, group, name, seconds=TIMEOUT_SECONDS):
        ends = self.cluster.end_offsets(self.cluster.require(name))
        eventually(lambda: not self.cluster.lag(group, ends), seconds, f"{group} has read {name}")

    def log_version(self):
        """Returns the version of a replica that has the whole label log."""
        topic = self.cluster.require(self.topics.labels)
        ends = self.cluster.end_offsets(topic, committed=False)
        with open_consumer(self.settings.kafka, fetch_max_wait_ms=20) as consumer:
            last = read_between(consumer, {it: max(end - 50, 0) for it, end in ends.items()}, ends)
            return max((batch[-1].offset + 1 for batch in last), default=0)

    def learned(self, seconds=TIMEOUT_SECONDS):
        """Waits until the running workers have applied all feedback so far, and gives the status that they share."""
        self.drained(self.topics.learner_group, self.topics.feedback, seconds)
        needed = self.log_version()

        def agreed():
            statuses = [worker.status() for worker in self.workers if worker.process.running]
            versions = {status.get("model_version", -2) for status in statuses}
            return len(versions) == 1 and min(versions) >= needed and statuses

        first, *others = eventually(agreed, seconds, "the replicas reach the end of the label log")
        assert all(status["model_fingerprint"] == first["model_fingerprint"] for status in others)
        return first

    def learner(self, seconds=TIMEOUT_SECONDS):
        def leading():
            return next((it for it in self.workers if it.process.running and it.metric("sentally_learner")), None)

        return eventually(leading, seconds, "there is a learner")
