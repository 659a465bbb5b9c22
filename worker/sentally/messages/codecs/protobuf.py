"""Decodes Protobuf, with the descriptors that the registry gives, so that no generated code is needed."""

from base64 import b64decode
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import MessageToDict, SerializeToJsonError
from google.protobuf.message_factory import GetMessageClass

from sentally.messages.codecs.base import Message
from sentally.messages.codecs.registry import Schema
from sentally.messages.codecs.wire_format import Reader, RegistryCodec
from sentally.messages.decode import REGISTRY_PREFIX_BYTES
from sentally.messages.headers import read_varint

WELL_KNOWN = [
    "any",
    "api",
    "descriptor",
    "duration",
    "empty",
    "field_mask",
    "source_context",
    "struct",
    "timestamp",
    "type",
    "wrappers",
]
_WRAPPERS = "google/protobuf/wrappers.proto"
_WITH_A_JSON_FORM = tuple(f"google/protobuf/{name}.proto" for name in ("timestamp", "duration", "struct"))
MAX_MESSAGE_INDEXES = 100

Converter = Callable[[Any], Any]


class ProtobufCodec(RegistryCodec):
    """Gives fields by their names in the .proto file, and enums by name.

    Where Protobuf cannot tell a default from an unset field, a string or number is missing, and a bool or enum is not.
    """

    kind = "PROTOBUF"

    def _compile(self, schema: Schema) -> Reader:
        pool, names = DescriptorPool(), set()
        for file in _well_known_files():
            pool.Add(file)
            names.add(file.name)
        for name, text in (*schema.references.items(), ("", schema.text)):
            if name not in names:
                file = _descriptor(name or "sentally-value.proto", text, names)
                pool.Add(file)
                names.add(name)
        converters = _Converters()

        @cache
        def message_type(indexes: tuple[int, ...]) -> tuple[Any, Converter]:
            found, path = file.message_type[indexes[0]], [file.package] if file.package else []
            for index in indexes[1:]:
                path.append(found.name)
                found = found.nested_type[index]
            descriptor = pool.FindMessageTypeByName(".".join([*path, found.name]))
            return GetMessageClass(descriptor), converters.of_message(descriptor)

        def read(value: bytes) -> Message:
            indexes, start = _message_indexes(value)
            message_class, convert = message_type(indexes)
            message: Message = convert(message_class.FromString(value[start:]))
            return message

        return read


def _message_indexes(value: bytes) -> tuple[tuple[int, ...], int]:
    """Returns which of the file's messages the value is, and where it starts. A count of zero means the first."""
    count, at = read_varint(value, REGISTRY_PREFIX_BYTES)
    indexes = []
    for _ in range(min(count, MAX_MESSAGE_INDEXES)):
        index, at = read_varint(value, at)
        indexes.append(index)
    if len(indexes) != count or min(indexes, default=0) < 0:
        raise ValueError("the message indexes are malformed")
    return tuple(indexes) or (0,), at


@cache
def _well_known_files() -> list[Any]:
    """Returns the files that a registry does not list among the references, each after its own imports."""
    modules = (import_module(f"google.protobuf.{name}_pb2") for name in WELL_KNOWN)
    files = [FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb) for module in modules]
    return sorted(files, key=lambda file: (bool(file.dependency), file.name.endswith("api.proto")))


def _descriptor(name: str, text: str, known_files: set[str]) -> Any:
    """Returns a file's descriptor. The other types that are built into Confluent's registry are left as bytes."""
    if ";" in text:
        raise ValueError("the registry gives a .proto file's text, and must support format=serialized")
    file = FileDescriptorProto.FromString(b64decode(text))
    file.name = name
    imports = list(file.dependency)
    file.dependency[:] = [it for it in imports if it in known_files]
    del file.public_dependency[:], file.weak_dependency[:]
    packages = tuple(it.rpartition("/")[0].replace("/", ".") + "." for it in imports if it not in known_files)
    for field in _fields(file.message_type):
        if field.type_name.lstrip(".").startswith(packages):
            field.ClearField("type_name")
            field.type = FieldDescriptorProto.TYPE_BYTES
    return file


def _fields(messages: Any) -> Iterator[Any]:
    for message in messages:
        yield from message.field
        yield from _fields(message.nested_type)


def _json_form(message: Any) -> Any:
    """Returns None for what has no JSON, such as a time beyond the year 9999 or a NaN, so that the rest is read."""
    try:
        return MessageToDict(message)
    except (ValueError, SerializeToJsonError):
        return None


class _Converters:
    """Builds a function for each message type. The library's `MessageToDict` is slower, and makes int64 a string."""

    def __init__(self) -> None:
        self._of_message: dict[str, Converter] = {}

    def of_message(self, descriptor: Any) -> Converter:
        if descriptor.file.name == _WRAPPERS:
            return lambda message: message.value
        if descriptor.file.name in _WITH_A_JSON_FORM:
            return _json_form
        if known := self._of_message.get(descriptor.full_name):
            return known
        fields: dict[Any, tuple[str, Converter | None]] = {}
        defaults: Message = {}

        def convert(message: Any) -> Message:
            converted = defaults.copy()
            for field, value in message.ListFields():
                if found := fields.get(field):  # and not an extension
                    name, convert_value = found
                    converted[name] = convert_value(value) if convert_value else value
            return converted

        self._of_message[descriptor.full_name] = convert  # before its fields, which may be of this type
        for field in descriptor.fields:
            fields[field] = field.name, (of_field := self._of_field(field))
            is_bool_or_enum = field.type in (FieldDescriptor.TYPE_BOOL, FieldDescriptor.TYPE_ENUM)
            if is_bool_or_enum and not field.has_presence and not field.is_repeated:
                defaults[field.name] = of_field(field.default_value) if of_field else field.default_value
        return convert

    def _of_field(self, field: Any) -> Converter | None:
        if field.message_type and field.message_type.GetOptions().map_entry:
            of_value = self._of_item(field.message_type.fields_by_name["value"]) or (lambda value: value)
            return lambda entries: {str(key): of_value(value) for key, value in entries.items()}
        of_item = self._of_item(field)
        if field.is_repeated:
            return (lambda items: list(map(of_item, items))) if of_item else list
        return of_item

    def _of_item(self, field: Any) -> Converter | None:
        if field.message_type:
            return self.of_message(field.message_type)
        if field.enum_type:
            names = {value.number: value.name for value in reversed(field.enum_type.values)}
            return lambda number: names.get(number, number)
        return None
