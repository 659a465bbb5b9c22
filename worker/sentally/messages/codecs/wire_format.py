"""Reads a schema registry's wire format: a zero, the schema's id in four bytes, and then the encoded message."""

from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from sentally.field_paths import Path
from sentally.messages.codecs.base import Codec, Message
from sentally.messages.codecs.plain import as_json_types
from sentally.messages.codecs.registry import MAX_KEPT_SCHEMAS, Registry, Schema
from sentally.messages.dead_letters import Reason, Refused
from sentally.messages.decode import REGISTRY_PREFIX_BYTES
from sentally.messages.row_errors import RowErrors
from sentally.messages.spans import Spans

Reader = Callable[[bytes], Message]
"""Takes a whole value, with its prefix. It may raise anything."""


def prefix_of(schema_id: int) -> bytes:
    return b"\0" + schema_id.to_bytes(4)


def schema_id_of(value: bytes) -> int | None:
    has_prefix = len(value) >= REGISTRY_PREFIX_BYTES and value[0] == 0
    return int.from_bytes(value[1:REGISTRY_PREFIX_BYTES], signed=True) if has_prefix else None


class RegistryCodec(Codec):
    """Reads each value with the schema that wrote it, so that one topic can hold any mix of versions."""

    kind: str  # as the registry names the format

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._reader_for = lru_cache(MAX_KEPT_SCHEMAS)(self._fetch_reader)

    def decode(self, value: bytes, not_a_number: Any = None) -> Message:
        message: Message = as_json_types(self._read(value), not_a_number)
        return message

    def decode_column(self, values: Spans, problems: RowErrors) -> list[Any]:
        return problems.each(self._read, values.tolist())

    def finish(self, field: Any, value: bytes, path: Path) -> Any:
        return as_json_types(field)

    @abstractmethod
    def _compile(self, schema: Schema) -> Reader:
        """Returns the reader for one schema, or raises anything."""

    def _read(self, value: bytes) -> Message:
        reader = self._reader_for(value[:REGISTRY_PREFIX_BYTES])
        if isinstance(reader, Refused):
            raise Refused(reader.reason, reader.detail)
        try:
            return reader(value)
        except Refused:
            raise
        except Exception as error:  # the libraries raise many kinds for bad bytes, and quote the bytes
            detail = f"the value does not fit its schema {schema_id_of(value)} ({type(error).__name__})"
            raise Refused(Reason.INVALID_RECORD, detail) from None

    def _fetch_reader(self, prefix: bytes) -> Reader | Refused:
        """Returns a refusal that is final, and raises one that may not be, so that only the first is cached."""
        if (schema_id := schema_id_of(prefix)) is None:
            raise Refused(Reason.UNSUPPORTED_FORMAT, "the value does not begin with a zero and a schema's id")
        schema = self._registry.schema(schema_id, serialized=self.kind == "PROTOBUF")
        if schema.kind != self.kind:
            kinds = f"{schema.kind[:20].lower()}, and not {self.kind.lower()}"
            return Refused(Reason.UNSUPPORTED_FORMAT, f"the schema {schema_id} is {kinds}")
        try:
            return self._compile(schema)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"[:300]
            return Refused(Reason.UNSUPPORTED_FORMAT, f"the schema {schema_id} cannot be used ({cause})")
