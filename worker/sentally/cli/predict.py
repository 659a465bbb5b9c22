"""Defines `sentally predict`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sentally.cli.file_options import with_file_options
from sentally.cli.options import Config
from sentally.cli.output import Json, write
from sentally.offline.files.rows import FileOptions, Row, Rows

_BATCH_ROWS = 10_000
_BATCH_CHARACTERS = 2_000_000


@with_file_options(labelled=False)
def predict(
    texts: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="Reviews to score.")] = None,
    input_: Annotated[
        Path | None,
        typer.Option(
            "--input", "-i", metavar="FILE", help="A table, JSON, or a review on each line; - for standard input."
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option("--model", "-m", metavar="FILE", help="Without one, the lexicon alone answers.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the phrases that weighed most.")] = False,
    json: Json = False,
    config: Config = None,
    *,
    file_options: FileOptions,
) -> None:
    """Score reviews. When piped, prints a line of JSON for each, in the input's order."""
    if bool(texts) == bool(input_):
        raise typer.BadParameter("give either texts or --input FILE, where - is standard input")

    from sentally.offline.files.reader import read_rows
    from sentally.offline.files.source import name_of
    from sentally.offline.report.predictions import ScoredRows
    from sentally.settings import load_settings
    from sentally.terminal import printable, progress, stderr, stdout
    from sentally_model import Model
    from sentally_model.evaluation.parallel import map_ahead

    settings = load_settings(config)
    scorer = Model.load(model) if model else Model(settings.model)
    opened = read_rows(input_, file_options) if input_ else _arguments(texts or [])
    threshold = settings.scoring.uncertain_below
    score = partial(ScoredRows.of, unit=opened.unit, model=scorer, uncertain_below=threshold, explain=explain)
    on_screen, totals = sys.stdout.isatty(), Counter[str]()
    with nullcontext(lambda rows: None) if on_screen else progress("Scoring") as advance:
        for scored in map_ahead(score, _batches(opened.rows)):
            stdout.print(scored.as_text()) if on_screen and not json else write(scored.json_lines())
            totals += scored.row_counts()
            advance(len(scored.rows))
    if input_:
        counts = ", ".join(f"{count:,} {what}" for what, count in totals.items()) or "no rows"
        stderr.print(printable(f"{name_of(input_)}: {counts} ({opened.layout})"))


def _arguments(texts: list[str]) -> Rows:
    return Rows((Row(number, text=text) for number, text in enumerate(texts, 1)), "arguments")


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        characters += len(row.text)
        if len(batch) >= _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
