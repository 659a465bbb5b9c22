"""Prepares text for the peers that only split at spaces. A timed script imports this, so it loads no library."""

import string

VOWPAL_WABBIT_OPTIONS = "--quiet -b 22 --ngram 2 --loss_function logistic"

_PUNCTUATION = string.punctuation.replace("'", "").replace("!", "").replace("?", "") + "\n\r\t"
_TO_SPACES = bytes.maketrans(_PUNCTUATION.encode(), b" " * len(_PUNCTUATION))


def words(text: str) -> str:
    """Returns the text in lower case and without punctuation."""
    return text.lower().encode().translate(_TO_SPACES).replace(b"!", b" ! ").replace(b"?", b" ? ").decode()
