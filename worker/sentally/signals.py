"""Handles Ctrl-C, SIGTERM and a closed terminal alike, for commands that have something to clean up."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def stop_on_signal() -> Iterator[None]:
    """Leaves the block quietly at the first stop signal. Later ones are ignored, so that its clean-up can finish."""

    def leave(*_: object) -> None:
        for number in previous:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    # A signal that is ignored already, as under nohup, stays ignored.
    previous = {n: signal.signal(n, leave) for n in STOP_SIGNALS if signal.getsignal(n) != signal.SIG_IGN}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
