"""Sizes transactions so that each ends well within its timeout, however slowly the cluster takes writes."""

from sentally.labellog.budget import MAX_BATCH_BYTES

MIN_BYTES, FIRST_BYTES = 16 << 10, 32 << 10
SLOW_SECONDS = 1
# Under a quota, the broker takes a burst at once and then delays the next write. So the limit must grow gently.
GROWTH = 1.25


class WriteLimit:
    """Holds how many bytes the next transaction may take. It grows while they are quick, and halves otherwise."""

    def __init__(self) -> None:
        self.bytes = FIRST_BYTES

    def observe(self, seconds: float, was_full: bool) -> None:
        if seconds > SLOW_SECONDS:
            self.bytes = max(self.bytes // 2, MIN_BYTES)
        elif was_full:
            self.bytes = min(int(GROWTH * self.bytes), MAX_BATCH_BYTES)

    def observe_failure(self) -> None:
        self.bytes = MIN_BYTES
