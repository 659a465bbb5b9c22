"""Encodes predictions and corrections in Avro, with the schemas beside this file."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from io import BytesIO
from typing import Any

import orjson
from fastavro import parse_schema, schemaless_writer

from sentally import clock
from sentally.messages.codecs.registry import Registry
from sentally.messages.codecs.wire_format import prefix_of
from sentally.messages.spans import Spans


class AvroWriter:
    """Writes one topic. Its first use registers the schema, and may raise RegistryUnavailable or BadSettings."""

    def __init__(self, registry: Registry, topic: str, schema_name: str) -> None:
        self._registry, self._subject = registry, f"{topic}-value"
        self._text = (files(__package__) / f"{schema_name}.avsc").read_text()
        self._schema = parse_schema(orjson.loads(self._text))
        self._prefix = b""

    def register(self) -> bytes:
        """Returns the bytes with which each value begins."""
        self._prefix = self._prefix or prefix_of(self._registry.register(self._subject, self._text))
        return self._prefix

    def predictions(self, as_json: Spans, ids: Sequence[str], pass_through: Mapping[str, Sequence[bytes]]) -> Spans:
        """Takes the JSON of predictions without the fields that pass through, and that of those fields."""
        return Spans.of(list(map(self._encode, _predictions(as_json, ids, pass_through))))

    def correction(self, as_json: bytes) -> bytes:
        message = orjson.loads(as_json)
        return self._encode(message | {"labeled_at": clock.parse_time(message["labeled_at"])})

    def _encode(self, message: dict[str, Any]) -> bytes:
        stream = BytesIO()
        stream.write(self.register())
        schemaless_writer(stream, self._schema, message)
        return stream.getvalue()


def _predictions(as_json: Spans, ids: Sequence[str], fields: Mapping[str, Sequence[bytes]]) -> Iterator[dict[str, Any]]:
    for row, message in enumerate(map(orjson.loads, as_json.tolist())):
        message["id"] = ids[row]
        message["pass_through"] = {name: _scalar(column[row]) for name, column in fields.items()}
        yield message


def _scalar(as_json: bytes) -> Any:
    """Returns a plain value as it is. An object, a list or an integer beyond 64 bits becomes its JSON, in a string."""
    is_huge = as_json.lstrip(b"-").isdigit() and not -(2**63) <= int(as_json) < 2**63
    return as_json.decode() if is_huge or as_json.startswith((b"{", b"[")) else orjson.loads(as_json)
