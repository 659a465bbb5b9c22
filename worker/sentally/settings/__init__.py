"""Loads settings: the defaults, then a TOML file, then `SENTALLY_<SECTION>__<KEY>`, then flags."""

import json
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from sentally.errors import BadSettings
from sentally.settings.kafka import Kafka
from sentally.settings.messages import Feedback, Format, Predictions, Reviews, Topics
from sentally.settings.schema_registry import SchemaRegistry
from sentally.settings.section import Section, Share, split_commas
from sentally.settings.serve import Serve
from sentally_model.aspects.definitions import Aspects
from sentally_model.labels import fold_label
from sentally_model.recipe import Recipe

__all__ = [
    "Audit",
    "Feedback",
    "Format",
    "Http",
    "Kafka",
    "Log",
    "Predictions",
    "Reviews",
    "SchemaRegistry",
    "Serve",
    "Settings",
    "Topics",
    "load_settings",
]

ENV_PREFIX = "SENTALLY_"


class Scoring(Section):
    uncertain_below: Share = 0.6
    explain: bool = False


class Audit(Section):
    sample_share: Share = 0.01
    uncertain_share: Share = 0.05
    overlap_share: Share = 0.05
    hold_seconds: int = Field(default=600, ge=1)


class Http(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)


class State(Section):
    dir: Annotated[Path, AfterValidator(Path.expanduser)] = Path("sentally-state")


class Log(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["auto", "text", "json"] = "auto"


class Settings(Section):
    kafka: Kafka = Kafka()
    topics: Topics = Topics()
    reviews: Reviews = Reviews()
    feedback: Feedback = Feedback()
    predictions: Predictions = Predictions()
    schema_registry: SchemaRegistry = SchemaRegistry()
    model: Recipe = Recipe()
    aspects: Aspects = Aspects()
    scoring: Scoring = Scoring()
    audit: Audit = Audit()
    http: Http = Http()
    serve: Serve = Serve()
    state: State = State()
    log: Log = Log()

    @field_validator("model", "aspects", mode="before")
    @classmethod
    def _a_list_may_be_one_string(cls, section: object) -> object:
        if isinstance(section, dict):
            return section | {key: split_commas(section[key]) for key in section.keys() & {"labels", "builtin"}}
        return section

    @property
    def feedback_topics(self) -> list[str]:
        """Returns the topics that the learner reads."""
        return [self.topics.feedback, *filter(None, [self.feedback.source_topic])]

    @model_validator(mode="after")
    def _source_topic_is_not_ours(self) -> Self:
        for role, topic in self.topics.by_role:
            if topic == self.feedback.source_topic:
                raise ValueError(f"feedback.source_topic and topics.{role} are both {topic!r}, and must differ")
        return self

    @model_validator(mode="after")
    def _formats_can_work(self) -> Self:
        for name in ("reviews", "feedback", "predictions"):
            if (format_ := getattr(self, name).format) in ("avro", "protobuf") and not self.schema_registry.url:
                raise ValueError(f"{name}.format is {format_}, which needs schema_registry.url")
        for name, field in (("reviews", "text"), ("feedback", "label")):
            if getattr(self, name).format == "text" and getattr(getattr(self, name), field) != field:
                raise ValueError(f"{name}.format is text, so the whole value is the {field}: leave out {name}.{field}")
        return self

    @model_validator(mode="after")
    def _label_map_names_our_labels(self) -> Self:
        for label in self.feedback.label_map.values():
            if fold_label(label, self.model.labels) is None:
                raise ValueError(f"feedback.label_map leads to {label!r}, which is not in model.labels")
        return self


class _Environment(BaseSettings, Settings):
    """Reads the environment. It is a class of its own so that `Settings()` never depends on the environment."""

    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_nested_delimiter="__", enable_decoding=False)


def load_settings(config: Path | None = None, overrides: dict[str, Any] | None = None) -> Settings:
    """Merges every source. `overrides` is keyed `section.key`, and a None in it overrides nothing.

    Raises BadSettings, whose message never repeats a value: it could be a password.
    """
    flags = [(*name.split("."), value) for name, value in (overrides or {}).items() if value is not None]
    sections = _read_file(config) if config else {}
    for section, key, value in [*_read_environment(), *flags]:
        if isinstance(keys := sections.setdefault(section, {}), dict):
            keys[key] = value
    try:
        return Settings.model_validate(sections)
    except ValidationError as invalid:
        raise BadSettings("; ".join(map(_describe, invalid.errors()))) from None


def _read_file(config: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadSettings(f"cannot read the settings in {config}: {error}") from None


def _read_environment() -> list[tuple[str, str, Any]]:
    """Returns each variable's section, key and value.

    Variables that name no section are ignored: Kubernetes sets `SENTALLY_PORT`, for one.
    """
    for name in os.environ:
        section, nested, _ = name.removeprefix(ENV_PREFIX).lower().partition("__")
        if name.startswith(ENV_PREFIX) and bool(nested) != (section in Settings.model_fields):
            sections = ", ".join(Settings.model_fields)
            raise BadSettings(f"{name} is not {ENV_PREFIX}<SECTION>__<KEY> with a section among {sections}")
    found = EnvSettingsSource(_Environment)()
    return [(section, key, _from_json(key, value)) for section, keys in found.items() for key, value in keys.items()]


def _from_json(key: str, value: Any) -> Any:
    """Parses a list or table that is written as JSON. Anything else is left for its setting to read or refuse."""
    if isinstance(value, str) and value.startswith(("[", "{")) and not key.endswith("password"):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _describe(error: Any) -> str:
    unknown = error["type"] in ("extra_forbidden", "unexpected_keyword_argument")
    problem = "no such setting" if unknown else error["msg"].removeprefix("Value error, ")
    return f"{'.'.join(map(str, error['loc'])) or 'settings'}: {problem}"
