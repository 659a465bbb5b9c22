"""Overlaps the reading of one chunk with the scoring of the one before."""

from concurrent.futures import Executor, Future

from sentally.kafka.batches.unpack import next_offsets
from sentally.kafka.transactions import Offsets
from sentally.messages.columns import Records
from sentally.service.scorer.delivery import AtLeastOnce
from sentally.service.scorer.scoring import ChunkScorer, ScoredChunk


class Pipeline:
    """Hands each chunk's answers to the delivery, in order. Parsing needs the GIL, and the model hardly does."""

    def __init__(self, scorer: ChunkScorer, delivery: AtLeastOnce, helper: Executor) -> None:
        self._scorer, self._delivery, self._helper = scorer, delivery, helper
        self._under_way: tuple[Future[ScoredChunk], Offsets] | None = None

    @property
    def is_busy(self) -> bool:
        return self._under_way is not None

    def add(self, records: Records, *, more_follow: bool) -> None:
        """If `more_follow`, this chunk is delivered by the next call or by `finish`. Raises as its two parts do."""
        reviews, offsets = self._scorer.read(records), next_offsets(records)
        if more_follow:
            answering = self._helper.submit(self._scorer.answer, reviews)
            self.finish()
            self._under_way = answering, offsets
        else:  # a change of threads would only add delay
            self.finish()
            self._delivery.send(self._scorer.answer(reviews), offsets)

    def finish(self) -> None:
        """Blocks until every chunk so far has been handed to the delivery."""
        if self._under_way:
            (answering, offsets), self._under_way = self._under_way, None
            self._delivery.send(answering.result(), offsets)
