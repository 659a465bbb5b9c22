"""Defines the topics, and where the fields of their messages are."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from sentally.field_paths import parse_path, pass_through_names
from sentally.settings.section import Section, split_commas


def _check_path(path: str) -> str:
    parse_path(path)
    return path


FieldPath = Annotated[str, AfterValidator(_check_path)]
TopicName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]{1,240}$")]


class Topics(Section):
    reviews: TopicName = "reviews"
    feedback: TopicName = "review-feedback"
    predictions: TopicName = "review-predictions"
    corrections: TopicName | Literal[""] = "review-corrections"
    audit: TopicName = "review-audit"
    dead_letters: TopicName = "review-dead-letters"
    labels: TopicName = "sentally-labels"

    @property
    def learner_group(self) -> str:
        """Returns the name of the learners' consumer group, which is also their transactional id."""
        return f"{self.labels}-learner"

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
        for role, topic in self:
            if roles.setdefault(topic, role) != role:
                raise ValueError(f"{roles[topic]} and {role} are both {topic!r}, and each needs a topic of its own")
        return self


class Reviews(Section):
    """Says where a review's fields are."""

    id: FieldPath = "id"
    text: FieldPath = "text"
    title: FieldPath = "title"
    rating: FieldPath | None = None
    rating_out_of: Annotated[Literal[5, 10], BeforeValidator(lambda given: {"5": 5, "10": 10}.get(str(given)))] = 5
    key_is_id: bool = False
    pass_through: Annotated[tuple[FieldPath, ...], BeforeValidator(split_commas)] = ()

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
    label_map: dict[str, str] = Field(default_factory=dict)
