"""Defines the options of the commands that train a model: a settings file, and a flag for each `[model]` setting."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sentally.cli.option_groups import option_group
from sentally.cli.options import Config
from sentally.offline.files.rows import BadFile
from sentally_model.recipe import MAX_LABELS, Negation, Preset, Recipe

if TYPE_CHECKING:
    from sentally.offline.files.labelled import LabelledFiles

FairSample = Annotated[
    bool | None,
    typer.Option(
        "--fair-sample/--no-fair-sample",
        help="Whether each label is as common in new reviews as in these files. Say no for files that were picked.",
        show_default="--fair-sample",
    ),
]

_LEAD_WORTH_A_NOTE = 4


@dataclass(frozen=True)
class RecipeTemplate:
    """Holds a recipe whose labels come from the files, unless the user has fixed them."""

    settings: Recipe
    fixed_labels: tuple[str, ...] | None

    def recipe(self, labels: tuple[str, ...]) -> Recipe:
        if not 2 <= len(labels) <= MAX_LABELS:
            found = f"only the label {labels[0]!r}" if len(labels) == 1 else f"{len(labels)} labels"
            raise BadFile(f"The files have {found}, and a model takes 2 to {MAX_LABELS}. Name them with --labels.")
        return replace(self.settings, labels=labels)


@dataclass(frozen=True)
class ModelOptions:
    config: Path | None
    flags: dict[str, Any]

    def load(self) -> RecipeTemplate:
        """Merges the flags with the other sources of settings. Raises BadSettings."""
        from sentally.settings import load_settings

        recipe = load_settings(self.config, {f"model.{name}": value for name, value in self.flags.items()}).model
        is_default = recipe.labels is Recipe.labels  # the same labels, set by the user, would be another object
        return RecipeTemplate(recipe, None if is_default else recipe.labels)


def describe_mix(data: "LabelledFiles", preset: str, fair_sample: bool | None) -> None:
    """Says how a model that learns these files treats a label that far outnumbers the others."""
    from sentally.terminal import printable, stderr

    (label, most), *others = data.counts.most_common(2)
    if not others:
        stderr.print("One label alone teaches a model next to nothing: add examples of the others.")
    elif most > _LEAD_WORTH_A_NOTE * others[0][1] and preset == "default" and fair_sample is None:
        note = f"{most / len(data):.0%} of the examples are {label}, and the model will assume so of new reviews."
        stderr.print(printable(f"{note} If the examples were picked, add --no-fair-sample."))


def _option(help_: str, metavar: str | None = None) -> Any:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel="Model settings")


def _model_options(
    config: Config = None,
    labels: Annotated[str | None, _option("The classes. Without it, those in the files.", "A,B,…")] = None,
    preset: Annotated[Preset | None, _option("The way of counting and scoring.")] = None,
    alpha: Annotated[float | None, _option("Laplace smoothing; 0 for none.", "NUMBER")] = None,
    ngrams: Annotated[int | None, _option("1 for words, 2 to add pairs, 3 to add triples.", "N")] = None,
    negation: Annotated[Negation | None, _option('How far a "not" reaches.')] = None,
    negation_window: Annotated[int | None, _option("The words in that window.", "N")] = None,
    lexicon: Annotated[str | None, _option("Words whose sentiment is known.", "off|builtin|FILE")] = None,
    stop_words: Annotated[str | None, _option("Words to leave out.", "off|builtin|FILE")] = None,
    min_count: Annotated[int | None, _option("Rarer words count as unseen.", "N")] = None,
) -> ModelOptions:
    flags = {name: value for name, value in locals().items() if name != "config" and value is not None}
    return ModelOptions(config, flags)


with_model_options = option_group("model_options", _model_options)
