"""Works out the records that erase reviews.

An erasure is a record of the reserved labeler `ERASURE`, under a review's id or under the digest of a text. It is never
replaced by a label, so it lasts as long as the log, and an earlier release reads it as a retraction.
"""

from collections.abc import Iterable, Iterator, Sequence

from sentally.labellog.records import ERASURE, LabelRecord, Outcome, digest_of
from sentally.labellog.store import Store


def erasure_of(review: str, partition: int = 0, offset: int = 0, sent_at: int = 0) -> LabelRecord:
    return LabelRecord(review, ERASURE, None, None, sent_at, partition, offset, sent_at, outcome=Outcome.ERASED)


def digests_to_erase(text: str) -> list[str]:
    """Returns the digests of a text and of the forms that a file may have given it.

    Reading a table turns every line end into LF, and a file may lack the title, which is a text's first line.
    """
    forms = (text, text.replace("\r\n", "\n").replace("\r", "\n"))
    bodies = (form.partition("\n")[2] for form in forms)
    return [digest_of(form) for form in dict.fromkeys((*forms, *bodies)) if form.strip()]


def digests_of_record(record: LabelRecord) -> list[str]:
    """Returns the digests that are erased along with a record's review."""
    return digests_to_erase(record.text) if record.text else list(filter(None, [record.retracted_digest]))


def erasures_of_texts(requests: Iterable[LabelRecord], store: Store) -> list[LabelRecord]:
    """Returns an erasure for each text that these reviews have been labelled with."""
    by_review = {request.id: request for request in requests}
    return [
        by_review[review]._replace(id=digest)
        for review, by_labeler in store.each_review(by_review)
        for digest in dict.fromkeys(it for record in by_labeler.values() for it in digests_of_record(record))
        if digest != review
    ]


def erased_labels(erasures: Sequence[LabelRecord], store: Store) -> Iterator[tuple[LabelRecord, LabelRecord]]:
    """Yields each live label whose id or text is erased, with its erasure. The caller may retract them as it goes."""
    by_id = {erasure.id: erasure for erasure in erasures}
    for label in store.live_labels_of(by_id):
        yield label, by_id.get(label.id) or by_id[label.digest or ""]
