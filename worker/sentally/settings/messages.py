"""Defines the topics, and where the fields of their messages are."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from sentally.field_paths import parse_path, pass_through_names
from sentally.settings.section import Section, split_commas

_TOPIC_NAME = r"^[a-zA-Z0-9._-]{1,240}$"


def _check_path(path: str) -> str:
    parse_path(path)
    return path


FieldPath = Annotated[str, AfterValidator(_check_path)]
TopicName = Annotated[str, Field(pattern=_TOPIC_NAME)]
HeaderName = Annotated[str, Field(pattern=r"^[!-~]{1,200}$")]
Format = Literal["json", "avro", "protobuf", "text"]


class Topics(Section):
    reviews: str | tuple[str, ...] = "reviews"  # a tuple only if there are several; `review_topics` always is one
    feedback: TopicName = "review-feedback"
    predictions: TopicName = "review-predictions"
    corrections: TopicName | Literal[""] = "review-corrections"
    audit: TopicName = "review-audit"
    dead_letters: TopicName = "review-dead-letters"
    labels: TopicName = "sentally-labels"

    @property
    def review_topics(self) -> tuple[str, ...]:
        return (self.reviews,) if isinstance(self.reviews, str) else self.reviews

    @property
    def by_role(self) -> list[tuple[str, str]]:
        """Returns every topic that is in use, each with the name of its setting."""
        return [(role, name) for role, it in self for name in ((it,) if isinstance(it, str) else it) if name]

    @property
    def learner_group(self) -> str:
        """Returns the name of the learners' consumer group, which is also their transactional id."""
        return f"{self.labels}-learner"

    @field_validator("reviews", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        names = split_commas(str(given) if isinstance(given, int) else given)
        if not (isinstance(names, list | tuple) and names and all(re.fullmatch(_TOPIC_NAME, str(it)) for it in names)):
            raise ValueError("it is a name of letters, digits, dots, dashes and underscores, or a list of such names")
        return names[0] if len(names) == 1 else names

    @model_validator(mode="before")
    @classmethod
    def _corrections_yield_their_default_name(cls, given: object) -> object:
        """Turns corrections off where settings from before they existed use that name for another topic."""
        if isinstance(given, dict) and cls.model_fields["corrections"].default in given.values():
            return {"corrections": ""} | given
        return given

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        roles: dict[str, str] = {}
        for role, topic in self.by_role:
            if topic in roles:
                raise ValueError(f"{roles[topic]} and {role} are both {topic!r}, and each needs a topic of its own")
            roles[topic] = role
        return self


class Reviews(Section):
    """Says where a review's fields are."""

    format: Format = "json"
    id: FieldPath = "id"
    text: FieldPath = "text"
    title: FieldPath = "title"
    rating: FieldPath | None = None
    rating_out_of: Annotated[Literal[5, 10], BeforeValidator(lambda given: {"5": 5, "10": 10}.get(str(given)))] = 5
    key_is_id: bool = False
    pass_through: Annotated[tuple[FieldPath, ...], BeforeValidator(split_commas)] = ()
    copy_headers: Annotated[tuple[HeaderName, ...], BeforeValidator(split_commas)] = Field(
        default=("traceparent", "tracestate"), max_length=32
    )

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
    format: Format = "json"
    id: FieldPath = "id"
    text: FieldPath = "text"
    title: FieldPath = "title"
    label: FieldPath = "label"
    labeler: FieldPath = "labeler"
    labeled_at: FieldPath = "labeled_at"
    audit: FieldPath = "audit"
    stars: bool = False
    label_map: dict[str, str] = Field(default_factory=dict)


class Predictions(Section):
    """Says how predictions and corrections are written."""

    format: Literal["json", "avro"] = "json"
