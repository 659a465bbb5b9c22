"""Says how far the learner has got in a feedback partition, in the form in which its group stores that."""

from typing import NamedTuple, Self

from kafka import OffsetAndMetadata

_PREFIX = "read to "


class Progress(NamedTuple):
    """Holds two offsets, which differ while messages wait for the index of reviews.

    All before `done` has taken effect, and that is the committed offset. So has all before `read`, apart from what
    needs the index. A new learner therefore starts at `done`, and takes only such messages until it reaches `read`.
    """

    done: int
    read: int

    @classmethod
    def of(cls, committed: OffsetAndMetadata) -> Self:
        read = (committed.metadata or "").removeprefix(_PREFIX)
        is_ours = read != committed.metadata and read.isdecimal()
        done = committed.offset or 0
        return cls(done, max(int(read) if is_ours else 0, done))

    @property
    def metadata(self) -> str:
        return f"{_PREFIX}{self.read}" if self.read > self.done else ""
