"""The names of labels, as people write them."""

from collections.abc import Sequence

_SHORT_FORMS = {"pos": "positive", "neg": "negative", "neu": "neutral", "neut": "neutral"}
_POLARITIES = {"positive": 1, "good": 1, "negative": -1, "bad": -1}


def canonical(raw: str) -> str:
    """The form that all spellings of one label share."""
    name = raw.strip().casefold()
    return _SHORT_FORMS.get(name, name)


def fold_label(raw: str, labels: Sequence[str]) -> str | None:
    """The one of `labels` that `raw` means, or None. Typing errors are not guessed at.

    >>> [fold_label(raw, ["negative", "positive"]) for raw in ("Positive", " NEG ", "pos", "postive")]
    ['positive', 'negative', 'positive', None]
    """
    if raw in labels:
        return raw
    wanted = canonical(raw)
    return next((label for label in labels if canonical(label) == wanted), None)


def usual_polarity(label: str) -> int:
    """-1, 0 or +1, going by the label's name alone.

    >>> [usual_polarity(label) for label in ("NEG", "neutral", "very_positive", "not good")]
    [-1, 0, 1, 0]
    """
    name = canonical(label.replace("_", " ").replace("-", " ").casefold().removeprefix("very "))
    return _POLARITIES.get(name, 0)
