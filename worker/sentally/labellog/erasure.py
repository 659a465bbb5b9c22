"""Works out the records that erase reviews.

An erasure is a record of the reserved labeler `ERASURE`, under a review's id or under the digest of a text. It is never
replaced by a label, so it lasts as long as the log, and an earlier release reads it as a retraction.
"""

from collections.abc import Iterable, Iterator, Sequence

from sentally.labellog.records import ERASURE, LabelRecord, Outcome
from sentally.labellog.store import Store


def erasure_of(review: str, partition: int = 0, offset: int = 0, sent_at: int = 0) -> LabelRecord:
    return LabelRecord(review, ERASURE, None, None, sent_at, partition, offset, sent_at, outcome=Outcome.ERASED)


def erasures_of_texts(requests: Iterable[LabelRecord], store: Store) -> list[LabelRecord]:
    """Returns an erasure for each text that these reviews have been labelled with."""
    by_review = {request.id: request for request in requests}
    return [
        by_review[review]._replace(id=digest)
        for review, by_labeler in store.each_review(by_review)
        for digest in dict.fromkeys(record.digest for record in by_labeler.values())
        if digest and digest != review
    ]


def erased_labels(erasures: Sequence[LabelRecord], store: Store) -> Iterator[tuple[LabelRecord, LabelRecord]]:
    """Yields each live label whose id or text is erased, with its erasure. The caller may retract them as it goes."""
    by_id = {erasure.id: erasure for erasure in erasures}
    for label in store.live_labels_of(by_id):
        yield label, by_id.get(label.id) or by_id[label.digest or ""]
