"""Scores records outside the consumer group, as `sentally replay` does."""

from collections.abc import Sequence
from typing import Any

from kafka import KafkaProducer

from sentally.labellog.served import ServedModel
from sentally.messages.columns import Records
from sentally.service.scorer.scoring import ChunkScorer
from sentally.service.scorer.sender import BoundedSender
from sentally.service.scorer.stats import outcomes
from sentally.settings import Audit, Settings


def rescore(settings: Settings, served: ServedModel, producer: KafkaProducer, records: Sequence[Any]) -> dict[str, int]:
    """Sends the predictions and dead letters of kafka-python's own records, and waits until the broker has them.

    Returns how many were scored, skipped and refused. Nothing goes to the audit topic. Raises KafkaError.
    """
    without_audit = settings.model_copy(update={"audit": Audit(sample_share=0, uncertain_share=0)})
    scoring = ChunkScorer(without_audit, served, advises=False)
    sender = BoundedSender(producer)
    for chunk in Records.of(records).chunks(scoring.chunk_records) if records else ():
        sender.send(scoring.score(chunk))
    return outcomes(sender.drain()[0])
