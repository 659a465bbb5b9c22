"""Pieces of a text as people would quote them."""

import re
from itertools import repeat

import numpy as np

from sentally_model.compiled import Array, kernel, u64
from sentally_model.text.texts import Texts

_LONGEST_EXCERPT = 200  # bytes
_NOT_A_TOKEN = re.compile(r"<[^<>\n]*>?|&#?\w+;|[\x7f-\xa0\u2000-\u200b\u2028\u2029\u202f\u3000\ufffd]")
_SPACES = re.compile("  +")


def excerpts(pieces: Texts) -> list[str]:
    """Tidies pieces that each run from one token up to another: whatever is not a token becomes a single space.

    >>> excerpts(Texts.of(["isn't<br />very  good ", "<3"]))
    ["isn't very good", '<3']
    """
    ends = np.minimum(pieces.ends, pieces.starts + _LONGEST_EXCERPT)
    lines = np.empty(int((ends - pieces.starts).sum()) + len(pieces), np.uint8)
    _write_lines(pieces.data, pieces.starts, ends, lines)
    written = lines.tobytes().decode(errors="replace")
    tidied = list(map(str.strip, _SPACES.sub(" ", _NOT_A_TOKEN.sub(" ", written)).split("\n")[:-1], repeat(" '’`")))
    if not all(tidied):  # such as "<3", which is a token
        tidied = [tidy or line.strip() for tidy, line in zip(tidied, written.split("\n"), strict=False)]
    return tidied


@kernel
def _write_lines(data: Array, starts: Array, ends: Array, lines: Array) -> None:
    """Control characters become spaces."""
    count = u64(0)
    for piece in range(len(starts)):
        for at in range(u64(starts[piece]), u64(ends[piece])):
            lines[count], count = max(data[at], ord(" ")), count + u64(1)
        lines[count], count = ord("\n"), count + u64(1)
