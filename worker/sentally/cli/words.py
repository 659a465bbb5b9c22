"""Defines `sentally words`."""

from pathlib import Path
from typing import Annotated

import typer

from sentally.cli.output import Json, print_json


def words(
    model: Annotated[Path, typer.Option("--model", "-m", metavar="FILE", help="A trained model.")],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="WORD", help='Such as great, NOT_good or "customer service".')
    ] = None,
    top: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="How many words for each label.")] = 10,
    json: Json = False,
) -> None:
    """Show each label's most informative words, or the probabilities of given words."""
    from sentally.offline.report.words import print_top_words, print_words, word_json
    from sentally_model import Model

    loaded = Model.load(model)
    if words:
        found = [loaded.word(word.encode(errors="replace").decode()) for word in words]
        if json:
            print_json(list(map(word_json, found)))
        else:
            print_words(found, loaded.recipe)
    elif json:
        print_json({label: list(map(word_json, found)) for label, found in loaded.words(top).items()})
    else:
        print_top_words(loaded.words(top))
