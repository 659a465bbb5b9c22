"""The names of labels, as people write them."""

from collections.abc import Sequence

from sentally_model.errors import BadExamples

_SHORT_FORMS = {"pos": "positive", "neg": "negative", "neu": "neutral", "neut": "neutral"}
_POLARITIES = {"positive": 1, "good": 1, "negative": -1, "bad": -1}
_DEGREES = {"": 1.0, "very": 2.0, "extremely": 2.0, "strongly": 2.0, "somewhat": 0.5, "slightly": 0.5}


def canonical(raw: str) -> str:
    """Returns the form that all spellings of one label share."""
    name = raw.strip().casefold()
    return _SHORT_FORMS.get(name, name)


def fold_label(raw: str, labels: Sequence[str]) -> str | None:
    """Returns the one of `labels` that `raw` means, or None. Typing errors are not guessed at.

    >>> [fold_label(raw, ["negative", "positive"]) for raw in ("Positive", " NEG ", "pos", "postive")]
    ['positive', 'negative', 'positive', None]
    """
    if raw in labels:
        return raw
    wanted = canonical(raw)
    return next((label for label in labels if canonical(label) == wanted), None)


def label_indexes(raw_labels: Sequence[str], labels: Sequence[str]) -> list[int]:
    """Returns the place in `labels` of what each raw label means. Raises BadExamples."""
    index = {}
    for raw in set(raw_labels):
        if not isinstance(raw, str) or (name := fold_label(raw, labels)) is None:
            raise BadExamples(f"{raw!r:.60} is not one of the model's labels, {list(labels)}")
        index[raw] = labels.index(name)
    return list(map(index.__getitem__, raw_labels))


def usual_polarity(label: str) -> int:
    """Returns -1, 0 or +1, going by the label's name alone.

    >>> [usual_polarity(label) for label in ("NEG", "neutral", "very_positive", "not good")]
    [-1, 0, 1, 0]
    """
    leaning = usual_leaning(label)
    return (leaning > 0) - (leaning < 0)


def usual_leaning(label: str) -> float:
    """Returns the polarity with its degree, which puts labels in order.

    >>> [usual_leaning(label) for label in ("Extremely Negative", "negative", "somewhat-positive")]
    [-2.0, -1.0, 0.5]
    """
    degree, _, name = label.replace("_", " ").replace("-", " ").casefold().strip().rpartition(" ")
    return _DEGREES.get(degree, 0.0) * _POLARITIES.get(canonical(name), 0)
