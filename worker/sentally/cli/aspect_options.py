"""Defines `--aspects`, which stands for the `[aspects]` settings."""

import re
from typing import Annotated, Any

import typer

from sentally_model.aspects.definitions import BUILT_IN

AspectFlags = Annotated[
    list[str] | None,
    typer.Option(
        "--aspects",
        metavar="NAME",
        help=f"A built-in set ({', '.join(BUILT_IN)}), or your own as battery=battery,charge. Repeat it for more.",
    ),
]


def aspect_settings(flags: list[str] | None) -> dict[str, Any]:
    """Returns the settings that the flags override. Raises BadParameter.

    >>> aspect_settings(["shop", "battery=battery, charge"])
    {'aspects.builtin': ['shop'], 'aspects.words': {'battery': ['battery', 'charge']}}
    """
    builtin, words = list[str](), dict[str, list[str]]()
    for flag in flags or ():
        name, equals, listed = flag.encode(errors="replace").decode().partition("=")
        if equals and name.strip() and _items(listed):
            words.setdefault(name.strip(), []).extend(_items(listed))
        elif not equals and _items(name) and BUILT_IN.keys() >= set(_items(name)):
            builtin += _items(name)
        else:
            choices = f"give a built-in set ({', '.join(BUILT_IN)}), or a name and its words, as battery=battery,charge"
            raise typer.BadParameter(f"instead of {flag!r:.60}, {choices}", param_hint="--aspects")
    return {"aspects.builtin": builtin or None, "aspects.words": words or None}


def _items(listed: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split("[,，、]", listed))))
