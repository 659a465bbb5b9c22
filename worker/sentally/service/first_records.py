"""Says once which setting would read a topic whose first records are nearly all refused."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sentally.messages.dead_letters import Reason, Refused

log = logging.getLogger(__name__)

FIRST_RECORDS, MIN_REFUSED, NEARLY_ALL = 100, 3, 0.9


@dataclass
class _Tally:
    seen: int = 0
    refused: Counter[Reason] = field(default_factory=Counter)
    examples: dict[Reason, tuple[bytes, Refused]] = field(default_factory=dict)
    is_done: bool = False


class FirstRecords:
    """Watches the first records that this process reads of each topic."""

    def __init__(self, advise: Callable[[bytes, Refused], str]) -> None:
        self._advise = advise
        self._tallies = defaultdict[str, _Tally](_Tally)

    def is_watching(self, topic: str) -> bool:
        return not self._tallies[topic].is_done

    def observe(self, topic: str, used: int, refusals: Sequence[tuple[bytes, Refused]]) -> None:
        """Takes how many more records could be used, and the values of those that were refused."""
        if (tally := self._tallies[topic]).is_done:
            return
        tally.seen += used + len(refusals)
        for value, refused in refusals:
            tally.refused[refused.reason] += 1
            tally.examples[refused.reason] = value, refused
        count = tally.refused.total()
        is_unreadable = count >= max(MIN_REFUSED, NEARLY_ALL * tally.seen)
        if is_unreadable:
            advice = self._advise(*tally.examples[tally.refused.most_common(1)[0][0]])
            message = "%d of the first %d records of %s cannot be read: %s. `sentally replay` then recovers them"
            log.error(message, count, tally.seen, topic, advice)
        if is_unreadable or tally.seen >= FIRST_RECORDS:
            self._tallies[topic] = _Tally(is_done=True)
