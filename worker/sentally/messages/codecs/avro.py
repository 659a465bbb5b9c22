"""Decodes Avro."""

import json
from collections.abc import Callable, Collection
from functools import partial
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader
from fastavro.read import LOGICAL_READERS

from sentally.messages.codecs.base import Message
from sentally.messages.codecs.registry import Registry, Schema
from sentally.messages.codecs.wire_format import Reader, RegistryCodec
from sentally.messages.dead_letters import Reason, Refused
from sentally.messages.decode import REGISTRY_PREFIX_BYTES

_NAMED_TYPES = ("record", "enum", "fixed")
_TIME_TYPES = [name for name in LOGICAL_READERS if "time" in name or "date" in name]
_OR_NUMBER = "-or-number"


def _time_or_number(read: Callable[..., Any], number: int, *schemas: Any) -> Any:
    """Keeps a time that Python cannot hold, such as the year 0 or the largest long for "never", as its number."""
    try:
        return read(number, *schemas)
    except (OverflowError, ValueError):
        return number


LOGICAL_READERS.update({it + _OR_NUMBER: partial(_time_or_number, LOGICAL_READERS[it]) for it in _TIME_TYPES})


class AvroCodec(RegistryCodec):
    """Gives a union's value without its branch's name. A renamed field has the alias that is among `keys`, if any."""

    kind = "AVRO"

    def __init__(self, registry: Registry, keys: Collection[str]) -> None:
        super().__init__(registry)
        self._keys = keys

    def _compile(self, schema: Schema) -> Reader:
        named: dict[str, Any] = {}
        arrays: list[Any] = []
        # A record around a type changes no byte, and is the one kind of schema that fastavro does not parse again.
        for text in (*schema.references.values(), schema.text):
            fields = [{"name": "value", "type": json.loads(text, object_hook=self._adjust)}]
            whole = {"type": "record", "name": "_Value", "fields": fields}
            parsed: Any = parse_schema(whole, named, _ignore_default_error=True)  # no default is ever read
            arrays += _array_items(parsed)
        if any(_takes_no_bytes(items, named) for items in arrays):
            raise ValueError("an array's items take no bytes, so a short value could hold billions")

        def read(value: bytes) -> Message:
            stream = BytesIO(value)
            stream.seek(REGISTRY_PREFIX_BYTES)
            message = schemaless_reader(stream, parsed, handle_unicode_errors="replace")["value"]  # type: ignore[index,call-overload]
            if stream.tell() != len(value):
                raise ValueError("bytes are left over")
            if not isinstance(message, dict):
                raise Refused(Reason.NOT_AN_OBJECT, "the value is Avro, but not a record")
            return message

        return read

    def _adjust(self, part: dict[str, Any]) -> dict[str, Any]:
        """Takes each object of a schema. A UUID stays the string that it was, in its own case."""
        if part.get("logicalType") == "uuid" and part.get("type") == "string":
            del part["logicalType"]
        if "logicalType" in part and f"{part.get('type')}-{part['logicalType']}" in _TIME_TYPES:
            part["logicalType"] += _OR_NUMBER
        if "aliases" in part and part.get("type") not in _NAMED_TYPES and part.get("name") not in self._keys:
            part["name"] = next((alias for alias in part["aliases"] if alias in self._keys), part.get("name"))
        return part


def _array_items(schema: Any) -> list[Any]:
    """Returns the type of the items of each array in a parsed schema."""
    if isinstance(schema, list):
        return [items for branch in schema for items in _array_items(branch)]
    if not isinstance(schema, dict):
        return []
    inner = [schema.get(key) for key in ("type", "fields", "items", "values")]
    return [*([schema["items"]] if schema.get("type") == "array" else []), *_array_items(inner)]


def _takes_no_bytes(schema: Any, named: dict[str, Any]) -> bool:
    if isinstance(schema, str):
        return schema == "null" or (schema in named and _takes_no_bytes(named[schema], named))
    if isinstance(schema, list):
        return False
    if "fields" in schema:
        return all(_takes_no_bytes(field["type"], named) for field in schema["fields"])
    return bool(schema["type"] == "null" or schema.get("size") == 0)
