"""Runs the worker with bugs patched in, to show that the fault tests would notice them."""

import signal
import sys
import uuid

TRIGGER_ID = "trigger"  # the review at which a worker with injected bugs freezes


def worker_with_bugs(*bugs):
    """Returns a command for `Deployment.worker`."""
    return sys.executable, "-P", __file__, ",".join(bug.__name__ for bug in bugs)


def commits_before_delivery():
    from sentally.kafka.transactions import to_commit_offsets
    from sentally.service.scorer.delivery import AtLeastOnce

    send = AtLeastOnce.send

    def commit_then_send(self, scored, offsets):
        self._consumer.commit(to_commit_offsets(offsets))
        if any(TRIGGER_ID.encode() in output.values.tolist()[0] for output in scored.outputs):
            signal.raise_signal(signal.SIGSTOP)  # so that a kill falls between the two
        send(self, scored, offsets)

    AtLeastOnce.send = commit_then_send


def has_no_fencing():
    """Each learner has a transactional id of its own, and its labels stand even if the group refuses its offsets."""
    from sentally.kafka.transactions import commit_transaction, open_transactional_producer, wait_for_acks
    from sentally.service.learner import loop, processor

    def open_own_producer(kafka, _, **options):
        return open_transactional_producer(kafka, uuid.uuid4().hex, **options)

    def commit_apart(producer, sent, *rest):
        acks = wait_for_acks(sent)
        producer.commit_transaction()
        producer.begin_transaction()
        commit_transaction(producer, [], *rest)
        return acks

    loop.open_transactional_producer, processor.commit_transaction = open_own_producer, commit_apart


def freezes_before_it_writes():
    from sentally.service.learner.processor import FeedbackProcessor

    commit = FeedbackProcessor._commit

    def freeze_then_commit(self, batch, *rest):
        if any(draft.id == TRIGGER_ID for draft in batch.drafts):
            FeedbackProcessor._commit = commit
            signal.raise_signal(signal.SIGSTOP)
        commit(self, batch, *rest)

    FeedbackProcessor._commit = freeze_then_commit


def freezes_before_it_commits():
    """Freezes the learner with its label already on the broker, in an open transaction."""
    from sentally.kafka.transactions import wait_for_acks
    from sentally.service.learner import processor

    commit = processor.commit_transaction

    def freeze_then_commit(producer, sent, *rest):
        if wait_for_acks(sent):
            processor.commit_transaction = commit
            signal.raise_signal(signal.SIGSTOP)
        return commit(producer, sent, *rest)

    processor.commit_transaction = freeze_then_commit


def stalls_soon():
    """Is no bug, but saves a test the wait."""
    from sentally.service import monitor, readiness

    readiness.STALL_SECONDS, monitor.CHECK_SECONDS = 1, 0.2


if __name__ == "__main__":
    from sentally.cli import main

    for name in sys.argv.pop(1).split(","):
        globals()[name]()
    main()
