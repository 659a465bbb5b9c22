"""Scoring records outside the consumer group, as `sentally replay` does."""

from collections.abc import Sequence
from typing import Any

from kafka import KafkaProducer

from sentally.labellog.served import Served
from sentally.messages.columns import Records
from sentally.service.scorer.scoring import Scoring
from sentally.service.scorer.sender import Outbox
from sentally.service.scorer.stats import outcomes
from sentally.settings import Audit, Settings


def rescore(settings: Settings, served: Served, producer: KafkaProducer, records: Sequence[Any]) -> dict[str, int]:
    """Sends the predictions and dead letters of kafka-python's own records, and waits until the broker has them.

    Returns how many were scored, skipped and refused. Nothing goes to the audit topic. Raises KafkaError.
    """
    scoring = Scoring(settings.model_copy(update={"audit": Audit(sample_share=0, uncertain_share=0)}), served)
    outbox = Outbox(producer)
    for chunk in Records.of(records).chunks(scoring.chunk_records) if records else ():
        outbox.send(scoring.score(chunk))
    return outcomes(outbox.drain()[0])
