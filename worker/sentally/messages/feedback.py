"""Reads feedback: labels from users' tools, and what our own commands ask of the learner."""

import hashlib
from enum import StrEnum
from typing import Any

from sentally import clock
from sentally.field_paths import MISSING, get_path, parse_path
from sentally.labellog.records import LabelRecord, Outcome
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.dead_letters import Reason, Refused, dead_letter
from sentally.messages.decode import decode
from sentally.messages.ratings import NEUTRAL, is_number, label_for, normalize, rating_sentiment
from sentally.messages.records import MAX_RECORD_BYTES, Record
from sentally.messages.reviews import UNAVAILABLE, is_deletion, join_title, review_key
from sentally.settings import Feedback, Settings
from sentally_model.labels import fold_label

COMMAND_HEADER = "sentally-command"
ANONYMOUS = "anonymous"
MAX_LABELER_CHARACTERS = 256
FIELDS = ("id", "text", "title", "label", "labeler", "labeled_at", "audit")


class Command(StrEnum):
    """Marks a message as our own, so that the user's field paths do not apply to it."""

    LABEL = "label"
    RESTORE = "restore"
    WITHDRAW = "withdraw"


class _NoNeutralLabel(Exception):
    """A rating is in the middle of its scale, and the model has no neutral label."""


class FeedbackReader:
    """Parses feedback with the configured field paths, label map and ratings."""

    def __init__(self, settings: Settings) -> None:
        self._labels = settings.model.labels
        self._stars = settings.feedback.stars
        self._label_map = {normalize(name): label for name, label in settings.feedback.label_map.items()}
        self._configured_paths = {name: getattr(settings.feedback, name) for name in FIELDS}
        self._user_paths = {name: parse_path(path) for name, path in self._configured_paths.items()}
        self._own_paths = {name: parse_path(getattr(Feedback(), name)) for name in FIELDS}

    def read(self, record: Record) -> LabelRecord | Withdrawal | None:
        """Returns what the record asks for, or None if it is to be skipped. Raises Refused.

        A label comes as a draft of its log record: undecided, and without text if it was given by id alone.
        """
        if record.value is None:
            return None
        if len(record.value) > MAX_RECORD_BYTES:
            raise Refused(Reason.TOO_LARGE, f"the value is larger than {MAX_RECORD_BYTES >> 20} MiB")
        message, command = _decode(record), command_of(record)
        if is_deletion(message):
            return None
        if command == Command.WITHDRAW:
            return _withdrawal(record, message)
        try:
            draft = self._draft(record, self._pick(message, command), own=command is not None)
        except _NoNeutralLabel:
            return None
        return _restored(draft, message) if command == Command.RESTORE else draft

    def dead_letter(self, record: Record, refused: Refused) -> tuple[bytes, bytes]:
        """Returns a dead letter's value and key.

        It keeps only the plain fields that we read, as others may hold secrets.
        """
        place = record.topic, record.partition, record.offset
        return dead_letter(refused, *place, fields=self._plain_fields(record)), "-".join(map(str, place)).encode()

    def _plain_fields(self, record: Record) -> dict[str, Any]:
        try:
            fields = self._pick(_decode(record), command_of(record))
        except Refused:
            return {}
        plain = {name: value for name, value in fields.items() if not isinstance(value, dict | list)}
        return {name: _cut(value, 100_000 if name == "text" else 1000) for name, value in plain.items()}

    def _pick(self, message: dict[str, Any], command: str | None) -> dict[str, Any]:
        paths = self._own_paths if command else self._user_paths
        return {
            name: value for name, path in paths.items() if (value := get_path(message, path, MISSING)) is not MISSING
        }

    def _draft(self, record: Record, fields: dict[str, Any], own: bool) -> LabelRecord:
        if "label" not in fields:
            raise Refused(Reason.MISSING_LABEL, f"there is no label at {self._configured_paths['label']}")
        label = None if fields["label"] is None else self._label(fields["label"], own)
        title, text = fields.get("title"), fields.get("text")
        text = None if UNAVAILABLE in (title, text) else join_title(title, text) or None
        sent_at = _sent_at(record)
        return LabelRecord(
            id=self._review_id(fields.get("id"), text),
            labeler=_labeler(fields.get("labeler")),
            label=label,
            text=text if label else None,
            labeled_at=_labeled_at(fields.get("labeled_at"), sent_at),
            partition=record.partition,
            offset=record.offset,
            sent_at=sent_at,
            audit=_audit(fields.get("audit")),
        )

    def _review_id(self, given: Any, text: str | None) -> str:
        if given is not None and given != "":
            return review_key(given)
        if text is None:
            paths = self._configured_paths
            raise Refused(Reason.MISSING_TEXT, f"there is no id at {paths['id']} and no text at {paths['text']}")
        return hashlib.sha256(text.encode()).hexdigest()

    def _label(self, given: Any, own: bool) -> str:
        if isinstance(given, dict | list):
            raise Refused(Reason.INVALID_FIELD, f"{self._configured_paths['label']} holds more than one plain value")
        value = normalize(str(given))
        if not own and value in self._label_map:
            label = fold_label(self._label_map[value], self._labels)
        elif not own and self._stars and (sentiment := rating_sentiment(given)):
            label = label_for(sentiment, self._labels)
            if sentiment == NEUTRAL and not label:
                raise _NoNeutralLabel
        else:
            label = fold_label(str(given), self._labels) or fold_label(value, self._labels)
        if label:
            return label
        hint = "; feedback.stars or feedback.label_map can say what it means" if is_number(value) else ""
        raise Refused(Reason.UNKNOWN_LABEL, f"the label is not one of {', '.join(self._labels)}{hint}")


def _decode(record: Record) -> dict[str, Any]:
    """Decodes feedback, in which NaN is a missing field.

    Data frames write it for an empty cell, and as null it would retract a label.
    """
    return decode(record.value or b"", not_a_number=MISSING)


def command_of(record: Record) -> str | None:
    for name, value in record.headers:
        if name == COMMAND_HEADER and value:
            return value.decode(errors="replace")
    return None


def _labeler(given: Any) -> str:
    if given is None or given == "":
        return ANONYMOUS
    if type(given) not in (str, int) or len(str(given)) > MAX_LABELER_CHARACTERS:
        raise Refused(Reason.INVALID_FIELD, f"the labeler is not a name of up to {MAX_LABELER_CHARACTERS} characters")
    return str(given)


def _sent_at(record: Record) -> int:
    now = clock.now()
    return record.timestamp if 0 <= record.timestamp < now else now


def _labeled_at(given: Any, sent_at: int) -> int:
    """Returns the label's time.

    A time in the future is replaced by the record's own. If it were replaced by the present, it would beat the feedback
    queued behind it.
    """
    try:
        labeled_at = sent_at if given is None else max(clock.parse_time(given), 0)
        return labeled_at if labeled_at <= clock.now() else sent_at
    except ValueError:
        raise Refused(Reason.INVALID_FIELD, "labeled_at is neither ISO 8601 nor a count since 1970") from None


def _audit(given: Any) -> bool:
    if given not in (None, True, False):
        raise Refused(Reason.INVALID_FIELD, "audit is neither true nor false")
    return bool(given)


def _withdrawal(record: Record, message: dict[str, Any]) -> Withdrawal:
    match message:
        case {"id": str() | None, "labeler": str() | None, "since": int() | None, "partitions": int(count), **rest}:
            numbers_fit = 0 < count < 2**31 and abs(message["since"] or 0) < 2**63
            if bool(message["id"]) != bool(message["labeler"]) and numbers_fit and not rest:
                return Withdrawal(**message, partition=record.partition, offset=record.offset, sent_at=_sent_at(record))
    raise Refused(Reason.INVALID_FIELD, "a withdrawal names either one review or one labeler")


def _restored(draft: LabelRecord, message: dict[str, Any]) -> LabelRecord:
    """Adds an exported record's stored decisions to its draft, so that the counts come out as they were."""
    match message.get("decided"):
        case {
            "missed": bool(missed),
            "predicted": str() | None as predicted,
            "scores": list() | None as scores,
            "recipe": str() | None as recipe,
            "reported": str() | None as reported,
        } if all(isinstance(score, float) for score in scores or ()):
            return draft._replace(
                outcome=Outcome.RESTORED,
                missed=missed,
                predicted=predicted,
                scores=scores,
                recipe=recipe,
                reported=reported,
            )
    raise Refused(Reason.INVALID_FIELD, "the restored label does not say what was decided about it")


def _cut(value: Any, characters: int) -> Any:
    huge_number = isinstance(value, int) and abs(value) >= 2**63
    return str(value)[:characters] if isinstance(value, str) or huge_number else value
