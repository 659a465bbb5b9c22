"""Defines `sentally predict`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentally.cli.aspect_options import AspectFlags, aspect_settings
from sentally.cli.file_options import check_output_path, with_file_options
from sentally.cli.options import Config
from sentally.cli.output import Json, write
from sentally.offline.files.rows import Block, FileOptions, Rows

if TYPE_CHECKING:
    from sentally.offline.report.predictions import ScoredRows


@with_file_options(labelled=False)
def predict(
    texts: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="Reviews to score.")] = None,
    input_: Annotated[
        Path | None,
        typer.Option(
            "--input", "-i", metavar="FILE", help="A table, JSON, or a review on each line; - for standard input."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the input's table with our columns: .csv, .tsv, .xlsx or .parquet.",
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option("--model", "-m", metavar="FILE", help="Without one, the lexicon alone answers.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the phrases that weighed most.")] = False,
    adapt: Annotated[bool, typer.Option("--adapt", help="First adapt to these reviews, as a worker does.")] = False,
    aspects: AspectFlags = None,
    json: Json = False,
    config: Config = None,
    *,
    file_options: FileOptions,
) -> None:
    """Score reviews. When piped, prints a line of JSON for each, in the input's order."""
    if bool(texts) == bool(input_):
        raise typer.BadParameter("give either texts or --input FILE, where - is standard input")
    if output:
        if not input_ or json:
            raise typer.BadParameter("it goes with --input, and not with --json", param_hint="--output")
        check_output_path(output, [path for path in (input_, model) if path], "--output", is_table=True)

    from sentally.offline.adapting import after_adapting
    from sentally.offline.files.reader import read_rows
    from sentally.offline.files.source import name_of
    from sentally.offline.report.predictions import ScoredRows
    from sentally.settings import load_settings
    from sentally.terminal import printable, progress, stderr
    from sentally_model import Model
    from sentally_model.evaluation.parallel import map_ahead

    settings = load_settings(config, aspect_settings(aspects))
    scorer = Model.load(model) if model else Model(settings.model)
    opened = read_rows(input_, file_options, whole_rows=bool(output)) if input_ else _arguments(texts or [])
    threshold = settings.scoring.uncertain_below
    score = partial(
        ScoredRows.of,
        unit=opened.unit,
        model=scorer,
        uncertain_below=threshold,
        explain=explain,
        aspects=settings.aspects,
    )
    on_screen, totals = sys.stdout.isatty() and not output, Counter[str]()
    with (
        _to_table(output, opened, score)
        if output
        else nullcontext(partial(_print, as_text=on_screen and not json)) as put,
        nullcontext(lambda rows: None) if on_screen else progress("Scoring") as advance,
    ):
        for scored in map_ahead(score, after_adapting(scorer, opened.blocks) if adapt else opened.blocks):
            put(scored)
            totals += scored.row_counts()
            advance(len(scored.block))
    if input_:
        counts = ", ".join(f"{count:,} {what}" for what, count in totals.items()) or "no rows"
        stderr.print(printable(f"{name_of(input_)}: {counts} ({opened.layout})"))
    if output:
        stderr.print(printable(f"Wrote {output}."))


def _arguments(texts: list[str]) -> Rows:
    return Rows(iter([Block(range(1, len(texts) + 1), [None] * len(texts), texts)]), "arguments")


def _print(scored: "ScoredRows", as_text: bool) -> None:
    from sentally.terminal import stdout

    if as_text:
        stdout.print(scored.as_text())
    else:
        write(scored.json_lines())


@contextmanager
def _to_table(
    path: Path, opened: Rows, score: Callable[[Block], "ScoredRows"]
) -> Iterator[Callable[["ScoredRows"], None]]:
    from sentally.offline.output.writer import open_table

    typical = score(Block([1], [None], ["good"])).columns()
    with open_table(path, opened.style, typical) as add_rows:
        yield lambda scored: add_rows(scored.block, scored.columns())
