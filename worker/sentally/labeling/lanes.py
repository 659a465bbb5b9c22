"""Holds the queue's state for one partition of the audit topic, small enough for an offset's metadata."""

from dataclasses import astuple, dataclass, field
from hashlib import blake2b

import orjson

from sentally.errors import NewerFormat, SentallyError

FORMAT = 2
MAX_METADATA_BYTES = 4096  # the brokers' default
MAX_PASSES = 3  # a review that this many labelers have had goes to nobody else


class QueueFull(SentallyError):
    """So many labelers hold a review that the queue cannot note another."""


def short_name(labeler: str) -> str:
    return blake2b(labeler.encode(), digest_size=4).hexdigest()


@dataclass
class Ticket:
    """Follows a review that has been handed out and still needs a label. Labelers go by `short_name`."""

    offset: int
    language: str
    needed: int = 1  # labels
    holder: str = ""
    until: int = 0  # in seconds since 1970
    passed: list[str] = field(default_factory=list)  # those who have labelled or skipped it

    def is_open_to(self, labeler: str, now: int) -> bool:
        return labeler not in self.passed and (self.holder == labeler or self.until <= now)

    def release(self) -> None:
        self.holder, self.until = "", 0


@dataclass
class Lane:
    """Knows that all reviews before `front` were handed out, and those of a language before its offset in `ahead`."""

    front: int = 0
    ahead: dict[str, int] = field(default_factory=dict)
    tickets: list[Ticket] = field(default_factory=list)

    def front_of(self, language: str | None) -> int:
        return self.ahead.get(language or "", self.front)

    def advance(self, language: str | None, offset: int) -> None:
        """Notes that the reviews before an offset were handed out: those of one language, or with None all."""
        if language:
            self.ahead[language] = max(self.front_of(language), offset)
        else:
            self.front = max(self.front, offset)
        self.ahead = {name: at for name, at in self.ahead.items() if at > self.front}

    def finish(self, offset: int, labeler: str, *, labelled: bool) -> None:
        """Notes a label or a skip. It counts even if the labeler's hold has run out, and counts only once."""
        if (ticket := self._ticket(offset)) and labeler not in ticket.passed:
            ticket.passed.append(labeler)
            ticket.needed -= labelled
            if ticket.holder == labeler:
                ticket.release()
            if not ticket.needed or len(ticket.passed) == MAX_PASSES:
                self.tickets.remove(ticket)

    def reopen(self, offset: int, language: str, labeler: str, *, labelled: bool) -> Ticket:
        """Undoes `finish`, and returns the review's ticket."""
        if not (ticket := self._ticket(offset)):
            self.tickets.append(ticket := Ticket(offset, language))
        elif labeler in ticket.passed:
            ticket.passed.remove(labeler)
            ticket.needed += labelled
        return ticket

    def metadata(self, now: int) -> str:
        """Encodes all but the front. To fit, it forgets the oldest reviews that somebody has had and nobody holds."""
        spare = sorted((it for it in self.tickets if it.until <= now), key=lambda it: (not it.passed, it.offset))
        while len(encoded := self._encode()) > MAX_METADATA_BYTES:
            if not spare:
                raise QueueFull(f"{len(self.tickets) - 1} labelers hold a review, which is the most: try again later")
            self.tickets.remove(spare.pop(0))
        return encoded.decode()

    @classmethod
    def decode(cls, front: int, metadata: str) -> "Lane":
        """Raises NewerFormat. The release 0.1.0 stored a front alone."""
        if not metadata:
            return cls(front)
        state = orjson.loads(metadata)
        if state["format"] > FORMAT:
            raise NewerFormat("a later release of Sentally has used the labelers' queue: upgrade this one")
        return cls(front, state["ahead"], [Ticket(*fields) for fields in state["tickets"]])

    def _encode(self) -> bytes:
        return orjson.dumps({"format": FORMAT, "ahead": self.ahead, "tickets": list(map(astuple, self.tickets))})

    def _ticket(self, offset: int) -> Ticket | None:
        return next((ticket for ticket in self.tickets if ticket.offset == offset), None)
