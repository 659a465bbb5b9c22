"""Turns the values of records into messages, for each format that a topic can have. `base.py` has the interface."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from sentally.extras import needs_extra
from sentally.field_paths import Path
from sentally.messages.codecs.base import Codec
from sentally.messages.codecs.json import JsonCodec
from sentally.messages.codecs.registry import registry_for
from sentally.messages.codecs.text import TextCodec
from sentally.settings import Format, SchemaRegistry, Settings

if TYPE_CHECKING:
    from sentally.messages.codecs.avro_writer import AvroWriter

__all__ = ["Codec", "JsonCodec", "avro_writer_for", "codec_for"]


def codec_for(format_: Format, registry: SchemaRegistry, paths: Iterable[Path], bare_field: str) -> Codec:
    """Returns a codec for a reader of these paths. `bare_field` names a value that is plain text.

    It asks the registry nothing yet. Raises MissingExtra or BadSettings.
    """
    keys = {step for path in paths for step in path if isinstance(step, str)}
    if format_ == "avro":
        with needs_extra("avro", "topics"):
            from sentally.messages.codecs.avro import AvroCodec
        return AvroCodec(registry_for(registry), keys)
    if format_ == "protobuf":
        with needs_extra("protobuf", "topics"):
            from sentally.messages.codecs.protobuf import ProtobufCodec
        return ProtobufCodec(registry_for(registry))
    return TextCodec(bare_field) if format_ == "text" else JsonCodec()


def avro_writer_for(settings: Settings, message: Literal["prediction", "correction"]) -> "AvroWriter | None":
    """Returns None unless `predictions.format` is Avro. Raises MissingExtra."""
    if settings.predictions.format != "avro":
        return None
    with needs_extra("avro", "topics"):
        from sentally.messages.codecs.avro_writer import AvroWriter
    topic = settings.topics.predictions if message == "prediction" else settings.topics.corrections
    return AvroWriter(registry_for(settings.schema_registry), topic, message)
