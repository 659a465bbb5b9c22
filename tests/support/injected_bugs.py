"""Runs the worker with flaws patched in, to show that the fault tests would notice them."""

import signal
import sys
import uuid

HAUNTED = "haunted"  # the review at which a sabotaged worker freezes


def sabotaged(*flaws):
    """A command for `Deployment.worker`."""
    return sys.executable, "-P", __file__, ",".join(flaw.__name__ for flaw in flaws)


def commits_before_delivery():
    from sentally.kafka.transactions import committable
    from sentally.service.scorer.delivery import AtLeastOnce

    send = AtLeastOnce.send

    def commit_then_send(self, scored, reached):
        self._consumer.commit(committable(reached))
        if any(HAUNTED.encode() in output.values.tolist()[0] for output in scored.outputs):
            signal.raise_signal(signal.SIGSTOP)  # so that a kill falls between the two
        send(self, scored, reached)

    AtLeastOnce.send = commit_then_send


def has_no_fence():
    """Each learner has a transactional id of its own, and its labels stand even if the group refuses its offsets."""
    from sentally.kafka.transactions import acknowledged, commit_transaction, open_transactional_producer
    from sentally.service.learner import loop, processor

    def open_own_producer(kafka, _, **options):
        return open_transactional_producer(kafka, uuid.uuid4().hex, **options)

    def commit_apart(producer, sent, offsets, member):
        receipts = acknowledged(sent)
        producer.commit_transaction()
        producer.begin_transaction()
        commit_transaction(producer, [], offsets, member)
        return receipts

    loop.open_transactional_producer, processor.commit_transaction = open_own_producer, commit_apart


def freezes_before_it_writes():
    from sentally.service.learner.processor import Term

    commit = Term._commit

    def freeze_then_commit(self, batch, *rest):
        if any(draft.id == HAUNTED for draft in batch.drafts):
            Term._commit = commit
            signal.raise_signal(signal.SIGSTOP)
        commit(self, batch, *rest)

    Term._commit = freeze_then_commit


def freezes_before_it_commits():
    """With its label already on the broker, in an open transaction."""
    from sentally.kafka.transactions import acknowledged
    from sentally.service.learner import processor

    commit = processor.commit_transaction

    def freeze_then_commit(producer, sent, *rest):
        if acknowledged(sent):
            processor.commit_transaction = commit
            signal.raise_signal(signal.SIGSTOP)
        return commit(producer, sent, *rest)

    processor.commit_transaction = freeze_then_commit


if __name__ == "__main__":
    from sentally.cli import main

    for name in sys.argv.pop(1).split(","):
        globals()[name]()
    main()
