"""Reads labels from the exports of labeling tools, in which a label is not simply a field."""

from collections.abc import Sequence
from typing import Any

from sentally import clock
from sentally.field_paths import get_path
from sentally.messages.ratings import normalize
from sentally.offline.files.batches import Batch
from sentally.offline.files.names import RANKS, fold_name
from sentally.offline.files.rows import Block

ANNOTATION_LISTS = ("annotations", "completions")
VERDICT, ACCEPTED, OPTIONS = "answer", "accept", "options"
JUDGED_NAMES = ("label", "labels", ACCEPTED)

_CANCELLED = ("was_cancelled", "cancelled", "skipped")
_ANSWER_KINDS = ("choices", "rating", "taxonomy", "number")


def newest_answers(annotations: Any) -> dict[str, Any]:
    """Returns the answers, by the question's name, of the newest annotation that has some and was not cancelled.

    >>> mood = {"from_name": "mood", "value": {"choices": ["Good"]}}
    >>> newest_answers([{"label": "bad"}, {"result": [mood]}, {"label": "bad", "was_cancelled": True}])
    {'mood': ['Good']}
    """
    standing = [each for each in _objects(annotations) if not any(map(each.get, _CANCELLED))]
    return next(filter(None, map(_answers, sorted(standing, key=_time)[::-1])), {})


def accepted_options(batch: Batch) -> list[Any]:
    """Returns what was ticked in each row. An option whose id is a number is called by its text."""
    return list(map(_option_names, batch.values((ACCEPTED,)), batch.values((OPTIONS,))))


def apply_verdicts(block: Block, verdicts: Sequence[Any], of_a_proposal: bool) -> None:
    """Marks the rows that the labeler rejected or ignored. Only a rejected proposal says something about the label."""
    if not any(verdicts):
        return
    rejected = set()
    for at, verdict in enumerate(verdicts):
        match normalize(verdict) if type(verdict) is str and verdict != "accept" else None:
            case "reject" | "rejected" if of_a_proposal:
                rejected.add(at)
            case "reject" | "rejected" | "ignore" | "ignored" as word:
                block.problems[at] = f"the labeler's answer is {word!r}"
    block.rejected = rejected


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _time(annotation: dict[str, Any]) -> int:
    """Returns when it was last changed. Annotations without a time keep their order."""
    written = annotation.get("updated_at") or annotation.get("created_at")
    try:
        return clock.parse_time(written if isinstance(written, int | float) else str(written))
    except ValueError:
        return 0


def _answers(annotation: dict[str, Any]) -> dict[str, Any]:
    """Returns what was said about the whole text. What has a `start` is about a span of it."""
    if "result" not in annotation:
        labels = {key: value for key, value in annotation.items() if fold_name(key) in RANKS["label"]}
        return {} if any(key.startswith("start") for key in annotation) else labels
    return {
        fold_name(normalize(str(result.get("from_name") or "label"))): answer
        for result in _objects(annotation["result"])
        for kind in _ANSWER_KINDS
        if (answer := get_path(result, ("value", kind))) is not None and get_path(result, ("value", "start")) is None
    }


def _option_names(ticked: Any, options: Any) -> Any:
    if not isinstance(ticked, list):
        return ticked
    texts = {option["id"]: option.get("text") for option in _objects(options) if type(option.get("id")) is int}
    return [texts.get(each) or each if type(each) is int else each for each in ticked]
