"""Decides what the values in one file's label column mean: names, stars, 0 and 1, and so on."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from sentally.messages.ratings import (
    FIVE_STARS,
    NEGATIVE,
    NEUTRAL,
    POSITIVE,
    SENTIMENTS,
    TEN_POINTS,
    Scale,
    is_in_stars,
    is_number,
    is_out_of_ten,
    label_for,
    normalize,
)
from sentally.offline.files.rows import NO_LABEL, BadFile
from sentally_model.labels import fold_label, usual_polarity

SKIP = "skip"
_STARS_COLUMN = re.compile(r"star(s|[ _-]?rating)?\W*$", re.IGNORECASE)

# Truth values, and the names in languages so close to English that they would pass for typing errors.
_OTHER_NAMES = {
    **dict.fromkeys(["false", "no", "negativ", "negativo", "negativa", "négatif", "negatif", "negatief"], NEGATIVE),
    **dict.fromkeys(["neutro", "neutra", "neutre", "neutrale", "neutraal", "netral"], NEUTRAL),
    **dict.fromkeys(["true", "yes", "positiv", "positivo", "positiva", "positif", "positief"], POSITIVE),
}
BLANKS = {"", "-", "?", "n/a", "#n/a", "na", "nan", "none", "null", "unknown", "unlabeled", "unlabelled", "unsup"}


@dataclass(frozen=True)
class Skipped:
    """Marks a value that maps to no label, with the reason."""

    reason: str


Scheme = dict[str, str | Skipped]


def looks_like_label(raw: str) -> bool:
    value = normalize(raw)
    is_rating = is_number(value) or is_out_of_ten(value)
    return is_rating or value in _OTHER_NAMES or fold_label(value, SENTIMENTS) is not None


def implied_labels(found: set[str]) -> set[str]:
    """Returns the labels of a model that learns these. One sentiment implies the other."""
    return found | {NEGATIVE, POSITIVE} if found <= {*SENTIMENTS} else found


def opposite(value: str, scheme: Scheme, labels: Sequence[str] | None) -> str | Skipped:
    """Returns what a rejection of this value means: the other label, if the labeler can have meant no third."""
    if isinstance(meaning := scheme[value], Skipped):
        return meaning
    meanings = set(scheme.values()) - {Skipped(NO_LABEL)}
    found = {each for each in meanings if isinstance(each, str)}
    others = set(labels or implied_labels(found)) - {meaning}
    if len(others) == 1 and found == meanings:
        return others.pop()
    return Skipped("a rejected label, which leaves the right one open")


def find_scheme(
    written: Counter[str], column: str, label_map: Mapping[str, str], labels: Sequence[str] | None, file: str
) -> Scheme:
    """Maps each value, normalized, to one of `labels` or, without them, to a label that the file itself suggests."""
    counts = Counter[str]()
    for raw, rows in written.items():
        counts[normalize(raw)] += rows
    in_stars = bool(_STARS_COLUMN.search(column)) or any(map(is_in_stars, written))
    given = {normalize(value): _target(label, labels) for value, label in label_map.items()}
    named = {normalize(label): label for label in labels or ()}
    scheme: Scheme = {value: Skipped(NO_LABEL) for value in counts if value in BLANKS}
    scheme |= {value: label for value in counts if (label := given.get(value) or named.get(value))}
    if any(map(is_out_of_ten, counts)):  # which gives the scale of any bare numbers too
        points = [value for value in counts if value not in scheme and is_number(value.removesuffix("/10"))]
        scheme |= _number_scheme(points, TEN_POINTS, labels, file)
    rest = Counter({value: count for value, count in counts.items() if value not in scheme})
    numbers = [value for value in rest if is_number(value)]
    if sum(count for value, count in counts.items() if is_number(value)) > rest.total() / 2 and numbers:
        mapped = {float(value) for value, label in scheme.items() if is_number(value) and isinstance(label, str)}
        alone = not any(map(is_number, scheme))
        scale = _scale(mapped | set(map(float, numbers)), in_stars) if alone or len(numbers) > 1 else None
        scheme |= _number_scheme(sorted(numbers, key=float), scale, labels, file)
    for value in (value for value in rest if value not in scheme):
        scheme[value] = _word(value, counts, labels)
    return scheme


def _target(label: str, labels: Sequence[str] | None) -> str | Skipped:
    if normalize(label) == SKIP:
        return Skipped("left out by --label-map")
    if labels is None and not _resembles(normalize(label), SENTIMENTS):
        return fold_label(label, SENTIMENTS) or normalize(label)
    if (folded := fold_label(label, labels or SENTIMENTS)) is None:
        raise BadFile(f"--label-map: {label!r} is not one of {', '.join(labels or SENTIMENTS)} or {SKIP}.")
    return folded


def _number_scheme(values: list[str], scale: Scale | None, labels: Sequence[str] | None, file: str) -> Scheme:
    if scale is None:
        shown = ", ".join(values[:12]) + (", …" if len(values) > 12 else "")
        example = f"{values[0]}={NEGATIVE},{values[-1]}={POSITIVE}" if len(values) > 1 else f"{values[0]}={POSITIVE}"
        raise BadFile(
            f"{file}: the labels {shown} are ambiguous. Say what each means with --label-map, such as "
            f"--label-map {example}. Mapping a value to {SKIP} leaves its rows out."
        )
    meanings = {sentiment: _sentiment(sentiment, labels) for sentiment in SENTIMENTS}
    if scale in (FIVE_STARS, TEN_POINTS) and (labels is None or isinstance(meanings[NEUTRAL], Skipped)):
        meanings[NEUTRAL] = Skipped("a middle rating, neither negative nor positive")
    return {value: meanings[scale.sentiment(float(value.removesuffix("/10")))] for value in values}


def _scale(numbers: set[float], in_stars: bool) -> Scale | None:
    """Returns the numbers' scale, or None if it is ambiguous.

    Include those that the user mapped: of 0 to 4, the rest may look like 0 and 1.
    """
    if numbers in ({0}, {0, 1}):
        return Scale(0, 1)
    if numbers in ({-1}, {-1, 1}, {-1, 0, 1}):
        return Scale(-1, 1)
    if numbers in ({0, 4}, {0, 2, 4}):
        return Scale(0, 4)
    if min(numbers) >= 1 and max(numbers) <= 5 and (in_stars or max(numbers) > 4):
        return FIVE_STARS
    if min(numbers) >= 1 and 9 < max(numbers) <= 10 and sum(number > 5 for number in numbers) >= 3:
        return TEN_POINTS
    return None


def _sentiment(name: str, labels: Sequence[str] | None) -> str | Skipped:
    return name if labels is None else label_for(name, labels) or _not_among(name, labels)


def _word(value: str, counts: Counter[str], labels: Sequence[str] | None) -> str | Skipped:
    if sentiment := _OTHER_NAMES.get(value) or fold_label(value, SENTIMENTS):
        return _sentiment(sentiment, labels)
    if labels is not None:
        return _not_among(value, labels)
    has_usual_labels = any(map(looks_like_label, counts))
    min_rows = 5 if has_usual_labels else 2
    if usual_polarity(value) and (counts[value] >= min_rows or not has_usual_labels):
        return value
    far_commoner = [other for other, count in counts.items() if count >= 5 * counts[value]]
    if meant := _resembles(value, [*SENTIMENTS, *(other for other in far_commoner if _may_be_one_word(value, other))]):
        return Skipped(f"unknown label {value!r} (a typo for {meant!r}?)")
    if is_number(value):
        return Skipped(f"unknown label {value!r}, a number among names")
    if counts[value] < max(min_rows, counts.total() / 100):
        return Skipped(f"unknown label {value[:30]!r}, too rare to be a class")
    return value


def _may_be_one_word(first: str, second: str) -> bool:
    """Returns whether one could be a typo for the other.

    Opposites look alike too: "happy" and "unhappy", "label_0" and "label_1", "very fit" and "very unfit".
    """
    return (first + second).isascii() and (first + second).isalpha() and first[:1] == second[:1]


def _not_among(value: str, labels: Sequence[str]) -> Skipped:
    return Skipped(f"unknown label {value[:30]!r}, not one of {', '.join(labels)}")


def _resembles(value: str, names: Sequence[str]) -> str | None:
    """Returns the name that `value` is probably a typo for, or None."""
    if fold_label(value, names):
        return None
    return next(
        iter(get_close_matches(value, [name for name in names if abs(len(name) - len(value)) <= 2], 1, 0.7)), None
    )
