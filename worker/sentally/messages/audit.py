"""Chooses the reviews that are worth a labeler's time: a fair sample, and some of the uncertain ones."""

import numpy as np
from numpy.typing import NDArray

from sentally import settings
from sentally.messages.dead_letters import MAX_KEPT_CHARACTERS
from sentally.messages.decode import encode
from sentally.messages.partitioner import murmur2
from sentally.messages.review_reader import Reviews
from sentally.messages.spans import Spans

Mask = NDArray[np.bool_]


def sample_for_audit(shares: settings.Audit, ids: Spans, uncertain: Mask) -> tuple[Mask, Mask]:
    """Returns two masks: the reviews in the fair sample, and the others that are drawn for being uncertain.

    The draw is a hash of the id: it knows nothing of the prediction, and a review that is scored again draws the same.
    """
    draws = murmur2(ids) / 2**32
    sampled = draws < shares.sample_share
    return sampled, uncertain & ~sampled & (draws >= 1 - shares.uncertain_share * (1 - shares.sample_share))


def audit_messages(reviews: Reviews, rows: NDArray[np.int64], sampled: Mask) -> Spans:
    drawn = zip(rows.tolist(), reviews.texts.take(rows), sampled[rows].tolist(), strict=True)
    return Spans.of(
        [encode({"id": reviews.ids[row], "text": text[:MAX_KEPT_CHARACTERS], "audit": it}) for row, text, it in drawn]
    )
