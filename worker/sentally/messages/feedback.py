"""Reads feedback: labels from users' tools, and what our own commands ask of the learner."""

from contextlib import suppress
from typing import Any

from sentally import clock
from sentally.field_paths import MISSING, parse_path
from sentally.labellog.records import LabelRecord, Source, digest_of
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages import tool_events
from sentally.messages.codecs import codec_for
from sentally.messages.commands import (
    Command,
    command_of,
    read_erasure,
    read_replay_of,
    read_restored,
    read_source,
    read_withdrawal,
)
from sentally.messages.dead_letters import MAX_KEPT_CHARACTERS, Reason, Refused, dead_letter
from sentally.messages.fields import add_headers, get_field, header_names
from sentally.messages.headers import encode_headers, header_texts
from sentally.messages.ratings import NEUTRAL, is_number, label_for, normalize, rating_sentiment
from sentally.messages.records import CORRUPT, MAX_BATCH_BYTES, MAX_RECORD_BYTES, Record, fault_of
from sentally.messages.reviews import UNAVAILABLE, is_deletion, join_title, review_key
from sentally.messages.spans import Spans
from sentally.settings import Feedback, Settings
from sentally_model.labels import fold_label

ANONYMOUS = "anonymous"
MAX_LABELER_CHARACTERS = 256
FIELDS = ("id", "text", "title", "label", "labeler", "labeled_at", "audit")
ERASED = Refused(Reason.ERASED, "the review has been erased, so it takes no label")


class FeedbackReader:
    """Parses feedback with the configured format, field paths, label map and ratings.

    Our own commands write JSON whatever the format, and a header says so. Reading may raise RegistryUnavailable.
    """

    def __init__(self, settings: Settings) -> None:
        self._source_topic = settings.feedback.source_topic
        self._configured = _Dialect(settings.feedback, settings)
        self._plain = _Dialect(Feedback(), settings)
        self.codec = self._configured.codec

    def read(self, record: Record) -> LabelRecord | Withdrawal | None:
        """Returns what the record asks for, or None if it is to be skipped. Raises Refused.

        A label comes as a draft of its log record: undecided, and without text if it was given by id alone. So does
        an erasure. The result depends on the record alone, and never on when it is read.
        """
        _check_readable(record)
        command, dialect = command_of(record), self._dialect(record)
        if record.value is None or is_deletion(message := dialect.decode(record)):
            return None
        place = self.place(record)
        if command == Command.WITHDRAW:
            return read_withdrawal(record, message, *place)
        if command == Command.ERASE:
            return read_erasure(message, *place)
        if (fields := tool_events.label_fields(message, dialect.pick)) is None:
            return None
        source = read_source(message) if command else tool_events.source_of(message)
        draft = dialect.draft(fields, source, *place)
        if command == Command.RESTORE:  # its time was checked when it was first learned
            return read_restored(draft, message)
        if command:
            draft = draft._replace(replay_of=read_replay_of(message))
        # A time after the record's own is most often a local time without its zone.
        return draft._replace(labeled_at=draft.sent_at) if draft.labeled_at > draft.sent_at > 0 else draft

    def place(self, record: Record) -> tuple[int, int, int]:
        """Returns a record's partition, offset and time, as the label log has them."""
        sent_at = clock.to_milliseconds(max(record.timestamp or 0, 0))
        return self.partition_number(record.topic, record.partition), record.offset, sent_at

    def partition_number(self, topic: str, partition: int) -> int:
        """Returns a partition's number in the label log, where those of the source topic count down from -1."""
        return ~partition if topic == self._source_topic else partition

    def review_names(self, record: Record) -> set[str]:
        """Returns the id and the digest of the text of a refused record's review, as far as they can be read."""
        fields, names = self._fields(record), set()
        with suppress(Refused):
            names.add(review_key(fields.get("id")))
        with suppress(Refused):
            names.add(digest_of(join_title(fields.get("title"), fields.get("text"))))
        return names

    def dead_letter(self, record: Record, refused: Refused) -> tuple[bytes, bytes]:
        """Returns a dead letter's value and key.

        It keeps only the plain fields that we read, as others may hold secrets, and no text of an erased review.
        """
        left_out = ("text", "title") if refused.reason == Reason.ERASED else ()
        fields = {
            name: _truncate(value, MAX_KEPT_CHARACTERS if name == "text" else 1000)
            for name, value in self._fields(record).items()
            if not isinstance(value, dict | list) and name not in left_out
        }
        place = record.topic, record.partition, record.offset
        return dead_letter(refused, *place, fields=fields), "-".join(map(str, place)).encode()

    def _fields(self, record: Record) -> dict[str, Any]:
        try:
            return (dialect := self._dialect(record)).pick(dialect.decode(record))
        except Refused:
            return {}

    def is_configured_for(self, record: Record) -> bool:
        """Returns whether the `[feedback]` settings apply to a record."""
        return self._source_topic in (None, record.topic) and not command_of(record)

    def _dialect(self, record: Record) -> "_Dialect":
        return self._configured if self.is_configured_for(record) else self._plain


class _Dialect:
    """Reads a label's fields as one set of `[feedback]` settings says."""

    def __init__(self, feedback: Feedback, settings: Settings) -> None:
        self._feedback, self._labels = feedback, settings.model.labels
        self._label_map = {normalize(name): label for name, label in feedback.label_map.items()}
        self._paths = {name: parse_path(getattr(feedback, name)) for name in FIELDS}
        self._header_names = header_names(self._paths.values())
        self.codec = codec_for(feedback.format, settings.schema_registry, self._paths.values(), bare_field="label")

    def decode(self, record: Record) -> dict[str, Any]:
        """Decodes feedback, in which NaN is a missing field.

        Data frames write it for an empty cell, and as null it would retract a label.
        """
        message = self.codec.decode(record.value or b"", not_a_number=MISSING)
        if self._feedback.format == "text" and record.key:
            message["id"] = record.key.decode(errors="replace")
        if self._header_names:
            add_headers(message, header_texts(Spans.of([encode_headers(record.headers)]), self._header_names)[0])
        return message

    def pick(self, message: dict[str, Any]) -> dict[str, Any]:
        found = ((name, get_field(message, path, MISSING)) for name, path in self._paths.items())
        return {name: value for name, value in found if value is not MISSING}

    def draft(self, fields: dict[str, Any], source: Source, partition: int, offset: int, sent_at: int) -> LabelRecord:
        if "label" not in fields:
            raise Refused(Reason.MISSING_LABEL, f"there is no label at {self._feedback.label}")
        label = None if fields["label"] is None else self._label(fields["label"])
        title, text = fields.get("title"), fields.get("text")
        text = None if UNAVAILABLE in (title, text) else join_title(title, text) or None
        return LabelRecord(
            id=self._review_id(fields.get("id"), text),
            labeler=labeler_name(fields.get("labeler")),
            label=label,
            text=text if label else None,
            labeled_at=_labeled_at(fields.get("labeled_at"), sent_at),
            partition=partition,
            offset=offset,
            sent_at=sent_at,
            audit=_audit(fields.get("audit")),
            source=source,
        )

    def _review_id(self, given: Any, text: str | None) -> str:
        if given is not None and given != "":
            return review_key(given)
        if text is None:
            paths = self._feedback
            raise Refused(Reason.MISSING_TEXT, f"there is no id at {paths.id} and no text at {paths.text}")
        return digest_of(text)

    def _label(self, given: Any) -> str | None:
        """Returns None for a middle rating where there is no neutral label, so that it retracts an earlier rating."""
        if isinstance(given, dict | list):
            raise Refused(Reason.INVALID_FIELD, f"{self._feedback.label} holds more than one plain value")
        value = normalize(str(given))
        if value in self._label_map:
            label = fold_label(self._label_map[value], self._labels)
        elif self._feedback.stars and (sentiment := rating_sentiment(given)):
            label = label_for(sentiment, self._labels)
            if sentiment == NEUTRAL and not label:
                return None
        else:
            label = fold_label(str(given), self._labels) or fold_label(value, self._labels)
        if label:
            return label
        hint = "; feedback.stars or feedback.label_map can say what it means" if is_number(value) else ""
        raise Refused(Reason.UNKNOWN_LABEL, f"the label is not one of {', '.join(self._labels)}{hint}")


def _check_readable(record: Record) -> None:
    if fault := fault_of(record):
        batch = f"the batch that ends at offset {record.offset}"
        if fault == CORRUPT:
            raise Refused(Reason.CORRUPT_BATCH, f"{batch} is corrupt")
        raise Refused(Reason.TOO_LARGE, f"{batch} has too many records, or over {MAX_BATCH_BYTES >> 20} MiB of them")
    if len(record.value or b"") > MAX_RECORD_BYTES:
        raise Refused(Reason.TOO_LARGE, f"the value is larger than {MAX_RECORD_BYTES >> 20} MiB")


def labeler_name(given: Any) -> str:
    if given is None or given == "":
        return ANONYMOUS
    if type(given) not in (str, int) or len(str(given)) > MAX_LABELER_CHARACTERS:
        raise Refused(Reason.INVALID_FIELD, f"the labeler is not a name of up to {MAX_LABELER_CHARACTERS} characters")
    return str(given)


def _labeled_at(given: Any, sent_at: int) -> int:
    try:
        return sent_at if given is None else max(clock.parse_time(given), 0)
    except ValueError:
        raise Refused(Reason.INVALID_FIELD, "labeled_at is neither ISO 8601 nor a count since 1970") from None


def _audit(given: Any) -> bool:
    if given not in (None, True, False):
        raise Refused(Reason.INVALID_FIELD, "audit is neither true nor false")
    return bool(given)


def _truncate(value: Any, characters: int) -> Any:
    huge_number = isinstance(value, int) and abs(value) >= 2**63
    return str(value)[:characters] if isinstance(value, str) or huge_number else value
