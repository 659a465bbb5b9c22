"""Prints what `tune` found. Only the settings go to standard output, so that it can be saved as a settings file."""

from dataclasses import asdict
from typing import Any

import orjson

from sentally.offline.report.text import print_table
from sentally.terminal import printable, stderr, stdout
from sentally_model import Recipe
from sentally_model.evaluation.measures import Measures
from sentally_model.evaluation.tuning import Trial


def print_trials(trials: list[Trial], basis: str) -> None:
    stderr.print("\n" + printable(f"Choosing on {basis}, {trials[0].measures.examples:,} examples:"))
    rows = [
        [
            ", ".join(_settings(trial.change)) or "as it is",
            f"{trial.measures.accuracy:.2%}",
            f"{trial.measures.log_loss:.3f}",
            "kept" if trial.kept and trial.change else "",
        ]
        for trial in trials
    ]
    print_table([["Change", "Accuracy", "Log loss", ""], *rows], stderr)
    if not any(trial.kept for trial in trials[1:]):
        stderr.print("No change gained more than luck would.")


def print_test(results: list[Measures]) -> None:
    """Prints the test accuracy before tuning and, if anything changed, after it."""
    shares = " before tuning, and after it ".join(f"{measures.accuracy:.2%}" for measures in results)
    stderr.print(f"On the test part, {results[0].examples:,} examples that chose nothing: {shares}.")


def print_settings(recipe: Recipe) -> None:
    polarity = {"polarity": recipe.polarity} if recipe.polarity else {}
    settings = {"labels": recipe.labels, "preset": recipe.preset, **polarity, **asdict(recipe.options)}
    stderr.print()
    stdout.print("\n".join(["[model]", *map(printable, _settings(settings))]))


def _settings(values: dict[str, Any]) -> list[str]:
    return [f"{name} = {_toml(value)}" for name, value in values.items()]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {item}" for key, item in value.items()) + " }"
    if isinstance(value, tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return orjson.dumps(value).decode()
