"""Reads single key presses from the terminal."""

import os
import re
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

END_OF_INPUT = "\x04"
UP, DOWN, PAGE_UP, PAGE_DOWN = "\x1b[A", "\x1b[B", "\x1b[5~", "\x1b[6~"

# A whole escape sequence is one key, or the digits in Page Down's would label a review.
_KEY = re.compile(r"\x1b[\[O][0-9;]*.|\x1b?.", re.DOTALL)


@contextmanager
def single_keys() -> Iterator[None]:
    """Puts the terminal in cbreak mode: keys arrive at once and without an echo, and Ctrl-C still interrupts."""
    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal may be gone
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def read_key(seconds: float) -> str | None:
    """Returns the next key, or None if there is none in time. Of a paste or a burst of keys, only the first counts."""
    if not select.select([sys.stdin], [], [], seconds)[0]:
        return None
    key = _KEY.match(os.read(sys.stdin.fileno(), 4096).decode(errors="replace"))
    return key[0] if key else END_OF_INPUT


def drop_typed_keys() -> None:
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
