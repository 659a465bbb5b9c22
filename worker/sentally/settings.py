"""Loads settings: the defaults, then a TOML file, then `SENTALLY_<SECTION>__<KEY>`, then flags."""

import json
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from sentally.errors import BadSettings
from sentally.field_paths import parse_path, pass_through_names
from sentally_model.labels import fold_label
from sentally_model.recipe import Recipe

ENV_PREFIX = "SENTALLY_"


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _check_address(address: str) -> str:
    if not re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?", address):
        raise ValueError("each server is written host:port, with no scheme and no user")
    return address


def _check_path(path: str) -> str:
    parse_path(path)
    return path


Address = Annotated[str, AfterValidator(_check_address)]
FieldPath = Annotated[str, AfterValidator(_check_path)]
Share = Annotated[float, Field(ge=0, le=1)]
TopicName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]{1,240}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Kafka(Section):
    bootstrap_servers: Annotated[tuple[Address, ...], BeforeValidator(_split_commas)] = Field(
        default=("127.0.0.1:9092",), min_length=1
    )
    group: str = Field(default="sentally", min_length=1)
    delivery: Literal["at-least-once", "exactly-once"] = "at-least-once"
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = "none"
    connect_timeout_seconds: float = Field(default=5, gt=0, le=30)
    session_timeout_seconds: float = Field(default=10, ge=1)
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    tls_ca_file: FilePath | None = None
    tls_cert_file: FilePath | None = None
    tls_key_file: FilePath | None = None
    tls_key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] | None = None
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    sasl_password_file: FilePath | None = None
    sasl_token_file: FilePath | None = None

    @property
    def uses_tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        """Refuses an incomplete set-up, which must not end as a silent plain-text connection."""
        uses_sasl = self.security_protocol.startswith("SASL")
        for name, value in self:
            unused = (name.startswith("tls_") and not self.uses_tls) or (name.startswith("sasl_") and not uses_sasl)
            if unused and value is not None:
                raise ValueError(f"{name} has no effect with security_protocol {self.security_protocol}")
        if self.tls_key_file and not self.tls_cert_file:
            raise ValueError("tls_key_file needs tls_cert_file")
        if uses_sasl and not self.sasl_mechanism:
            raise ValueError(f"{self.security_protocol} needs sasl_mechanism")
        if self.sasl_mechanism == "OAUTHBEARER" and not self.sasl_token_file:
            raise ValueError("OAUTHBEARER needs sasl_token_file")
        has_login = self.sasl_username and bool(self.sasl_password) != bool(self.sasl_password_file)
        if self.sasl_mechanism in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512") and not has_login:
            raise ValueError(f"{self.sasl_mechanism} needs sasl_username, and sasl_password or sasl_password_file")
        return self


class Topics(Section):
    reviews: TopicName = "reviews"
    feedback: TopicName = "review-feedback"
    predictions: TopicName = "review-predictions"
    audit: TopicName = "review-audit"
    dead_letters: TopicName = "review-dead-letters"
    labels: TopicName = "sentally-labels"

    @property
    def learner_group(self) -> str:
        """Returns the name of the learners' consumer group, which is also their transactional id."""
        return f"{self.labels}-learner"

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        roles: dict[str, str] = {}
        for role, topic in self:
            if roles.setdefault(topic, role) != role:
                raise ValueError(f"{roles[topic]} and {role} are both {topic!r}, and each needs a topic of its own")
        return self


class Reviews(Section):
    """Says where a review's fields are."""

    id: FieldPath = "id"
    text: FieldPath = "text"
    title: FieldPath = "title"
    key_is_id: bool = False
    pass_through: Annotated[tuple[FieldPath, ...], BeforeValidator(_split_commas)] = ()

    @field_validator("pass_through")
    @classmethod
    def _names_are_free(cls, paths: tuple[str, ...]) -> tuple[str, ...]:
        pass_through_names(paths)
        return paths


class Feedback(Section):
    """Says where feedback's fields are, and how its labels are written.

    With `source_topic`, that topic is read too and never written, and the other settings here apply to it alone.
    """

    source_topic: TopicName | None = None
    id: FieldPath = "id"
    text: FieldPath = "text"
    title: FieldPath = "title"
    label: FieldPath = "label"
    labeler: FieldPath = "labeler"
    labeled_at: FieldPath = "labeled_at"
    audit: FieldPath = "audit"
    stars: bool = False
    label_map: dict[str, str] = {}


class Scoring(Section):
    uncertain_below: Share = 0.6
    explain: bool = False


class Audit(Section):
    sample_share: Share = 0.01
    uncertain_share: Share = 0.05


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
    model: Recipe = Recipe()
    scoring: Scoring = Scoring()
    audit: Audit = Audit()
    http: Http = Http()
    state: State = State()
    log: Log = Log()

    @field_validator("model", mode="before")
    @classmethod
    def _labels_may_be_one_string(cls, model: object) -> object:
        if isinstance(model, dict) and "labels" in model:
            return {**model, "labels": _split_commas(model["labels"])}
        return model

    @property
    def feedback_topics(self) -> list[str]:
        """Returns the topics that the learner reads."""
        return [self.topics.feedback, *filter(None, [self.feedback.source_topic])]

    @model_validator(mode="after")
    def _source_topic_is_not_ours(self) -> Self:
        for role, topic in self.topics:
            if topic == self.feedback.source_topic:
                raise ValueError(f"feedback.source_topic and topics.{role} are both {topic!r}, and must differ")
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
