"""Works out which setting would read a record that was refused."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from sentally.errors import RegistryUnavailable
from sentally.messages.codecs import Codec
from sentally.messages.codecs.registry import registry_for
from sentally.messages.codecs.wire_format import schema_id_of
from sentally.messages.dead_letters import Reason, Refused
from sentally.messages.decode import decode, embedded_json
from sentally.settings import Settings

MAX_DEPTH = 6
_NAME = re.compile(r"[\w$@-]{1,50}")  # a key that is anything else may be somebody's text
_TEXT_NAMES = re.compile(r"text|body|comment|content|review|message", re.IGNORECASE)
_LABEL_NAMES = re.compile(r"label|sentiment|stars|rating|choice", re.IGNORECASE)

Section = Literal["reviews", "feedback"]


def advise(settings: Settings, section: Section, codec: Codec, value: bytes, refused: Refused) -> str:
    """Returns what to set, in words that hold none of the record's text."""
    if refused.reason == Reason.UNKNOWN_SCHEMA:
        return f"{refused.detail}; set schema_registry.url to the registry that the producers use"
    if refused.reason in (Reason.MISSING_TEXT, Reason.MISSING_LABEL):
        return _advise_path(section, codec.decode(value), refused)
    if refused.reason in (Reason.INVALID_JSON, Reason.UNSUPPORTED_FORMAT, Reason.NOT_AN_OBJECT):
        formats = _formats_of(value, settings)
        if formats and getattr(settings, section).format not in formats:
            needs_url = formats[0] in ("avro", "protobuf") and not settings.schema_registry.url
            choices = " or ".join(f'"{name}"' for name in formats)
            return f"set {section}.format = {choices}" + (", and schema_registry.url" if needs_url else "")
    return f"{refused.detail}; check the settings in [{section}]"


def _formats_of(value: bytes, settings: Settings) -> list[str]:
    with suppress(Refused):
        decode(value)
        return ["json"]
    if (schema_id := schema_id_of(value)) is not None:
        if settings.schema_registry.url:
            with suppress(Refused, RegistryUnavailable):
                return [registry_for(settings.schema_registry).schema(schema_id).kind[:20].lower()]
        return ["avro", "protobuf"]
    with suppress(UnicodeDecodeError):
        if "".join(value.decode().split()).isprintable() and not value.lstrip().startswith(b"{"):
            return ["text"] if value.strip() else []
    return []


def _advise_path(section: Section, message: dict[str, Any], refused: Refused) -> str:
    fields = list(_fields(message, "", MAX_DEPTH))
    if refused.reason == Reason.MISSING_LABEL:
        setting, found = "label", [path for path, _ in fields if _LABEL_NAMES.search(path)]
    elif section == "feedback":
        setting, found = "id", [path for path, _ in fields if path.lower().endswith("id")]
    else:
        texts = [(path, value) for path, value in fields if isinstance(value, str) and len(value.split()) > 1]
        ranked = sorted(texts, key=lambda it: (not _TEXT_NAMES.search(it[0].rpartition(".")[2]), -len(it[1])))
        setting, found = "text", [path for path, _ in ranked]
    if not found:
        return f"set {section}.{setting} to the path of that field; a dead letter lists the keys"
    return f'set {section}.{setting} = "{found[0]}"'


def _fields(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Yields the plain values with their paths, apart from those in Debezium's schema and old row."""
    if isinstance(value, str) and (inner := embedded_json(value)):
        value = inner
    if isinstance(value, dict) and depth:
        for key in filter(_NAME.fullmatch, value):
            if key not in ("schema", "before"):
                yield from _fields(value[key], f"{path}.{key}".lstrip("."), depth - 1)
    elif isinstance(value, list) and value and depth:
        yield from _fields(value[0], f"{path}[0]", depth - 1)
    elif isinstance(value, str | int | float):
        yield path, value
