"""Reads what our own commands ask of the learner, apart from plain labels."""

from enum import StrEnum
from typing import Any

from sentally.labellog.erasure import erasure_of
from sentally.labellog.records import LabelRecord, Outcome, Source
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.dead_letters import Reason, Refused
from sentally.messages.decode import decode
from sentally.messages.records import Record
from sentally.messages.reviews import review_key

COMMAND_HEADER = "sentally-command"
# Says which labels a withdrawal follows. It is a header because the release 0.1.0 refuses any further key in the value.
FOLLOWS_HEADER = "sentally-follows"
DECIDED = ("missed", "predicted", "scores", "recipe", "reported")
OPTIONAL = ("source", "retracted_label", "retracted_digest", "revoked_label")


class Command(StrEnum):
    """Marks a message as our own, so that the user's field paths do not apply to it."""

    LABEL = "label"
    RESTORE = "restore"
    WITHDRAW = "withdraw"
    ERASE = "erase"


def command_of(record: Record) -> str | None:
    value = _header(record, COMMAND_HEADER)
    return value.decode(errors="replace") if value else None


def read_source(message: dict[str, Any]) -> Source:
    return next((source for source in Source if source == message.get("source")), Source.DIRECT)


def read_replay_of(message: dict[str, Any]) -> list[int] | None:
    match message.get("replay_of"):
        case [int(partition), int(offset)] if max(abs(partition), abs(offset)) < 2**63:
            return [partition, offset]
    return None


def read_withdrawal(record: Record, message: dict[str, Any], partition: int, offset: int, sent_at: int) -> Withdrawal:
    """Returns the withdrawal, which follows the labels of its own partition unless its header says otherwise."""
    given = decode(_header(record, FOLLOWS_HEADER) or b"{}")
    defaults = {"partition": partition, "offset": offset, "strays_before": sent_at}
    follows: dict[str, Any] = {name: given.get(name, default) for name, default in defaults.items()}
    match message:
        case {"id": str() | None, "labeler": str() | None, "since": int() | None, "partitions": int(count), **rest}:
            numbers = [message["since"] or 0, *follows.values()]
            numbers_fit = 0 < count < 2**31 and all(type(it) is int and abs(it) < 2**63 for it in numbers)
            if bool(message["id"]) != bool(message["labeler"]) and numbers_fit and not rest:
                return Withdrawal(**message, **follows)
    raise Refused(Reason.INVALID_FIELD, "a withdrawal names either one review or one labeler")


def read_erasure(message: dict[str, Any], partition: int, offset: int, sent_at: int) -> LabelRecord:
    return erasure_of(review_key(message.get("id") or None), partition, offset, sent_at)


def read_restored(draft: LabelRecord, message: dict[str, Any]) -> LabelRecord:
    """Adds an exported record's stored decisions to its draft, so that the counts come out as they were."""
    optional: dict[str, Any] = {name: message.get(name) for name in OPTIONAL}
    match message.get("decided"):
        case {
            "missed": bool(),
            "predicted": str() | None,
            "scores": list() | None as scores,
            "recipe": str() | None,
            "reported": str() | None,
        } if all(isinstance(score, float) for score in scores or ()):
            if all(isinstance(value, str | None) for value in optional.values()):
                decided = {name: message["decided"][name] for name in DECIDED}
                return draft._replace(outcome=Outcome.RESTORED, **decided, **optional)
    raise Refused(Reason.INVALID_FIELD, "the restored label does not say what was decided about it")


def _header(record: Record, wanted: str) -> bytes | None:
    for name, value in record.headers:
        if name == wanted and value:
            return value
    return None
