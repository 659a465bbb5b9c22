"""Reports dead letters to operators, without flooding the log."""

import logging
import math
import time
from collections import Counter

from sentally import metrics
from sentally.messages.dead_letters import Reason

log = logging.getLogger(__name__)

QUIET_SECONDS = 60
_logged_at: dict[tuple[str, Reason], float] = {}


def report_dead_letters(source: str, reasons: Counter[Reason]) -> None:
    """Counts them all, and logs each reason of a topic at most once a minute."""
    for reason, count in reasons.items():
        metrics.DEAD_LETTERS.labels(source, reason).inc(count)
        if time.monotonic() - _logged_at.get((source, reason), -math.inf) > QUIET_SECONDS:
            _logged_at[source, reason] = time.monotonic()
            log.warning("records of %s are becoming dead letters: %s (%d just now)", source, reason, count)
