"""Defines the options of every command that reads the user's files."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sentally.cli.option_groups import Command, option_group
from sentally.offline.files.rows import FileOptions

if TYPE_CHECKING:
    from sentally.offline.files.labelled import LabelledFiles

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE", help="CSV, TSV, JSON, JSON Lines, Excel or Parquet; a folder; - for standard input."
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Decides the order in which the rows are shuffled.")]

_DATA_FILE = re.compile(r"\.(csv|tsv|txt|json|jsonl|ndjson|xls[xmb]?|ods|parquet)(\.gz)?$", re.IGNORECASE)


def _option(metavar: str, help_: str) -> Any:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel="Reading files")


def _file_options(
    encoding: Annotated[str, _option("NAME", "Such as cp1252, latin-1 or utf-16.")] = "utf-8",
    sheet: Annotated[str | None, _option("NAME", "A workbook's sheet, if several hold reviews.")] = None,
    text_column: Annotated[
        list[str] | None, _option("NAME", "The text's column, by name or number; repeat to join.")
    ] = None,
    title_column: Annotated[str | None, _option("NAME", "A title to score with the text; '' for none.")] = None,
    id_column: Annotated[str | None, _option("NAME", "The column of review ids.")] = None,
    time_column: Annotated[str | None, _option("NAME", "The column that says when a review was written.")] = None,
    label_column: Annotated[str | None, _option("NAME", "The label's column.")] = None,
    label_map: Annotated[list[str] | None, _option("VALUE=LABEL,…", "Such as 1=negative,2=positive,0=skip.")] = None,
) -> FileOptions:
    pairs = [pair.rpartition("=") for pairs in label_map or () for pair in pairs.split(",")]
    if not all(equals and label.strip() for _, equals, label in pairs):
        raise typer.BadParameter("write it as 1=negative,2=positive", param_hint="--label-map")
    meanings = {value: label for value, _, label in pairs}
    text_columns = tuple(dict.fromkeys(text_column)) if text_column else None
    return FileOptions(encoding, text_columns, title_column, label_column, id_column, meanings, time_column, sheet)


def with_file_options(labelled: bool = True, timed: bool = False) -> Callable[[Command], Command]:
    """Turns a command's keyword-only parameter `file_options` into `--encoding`, `--text-column` and the rest."""
    wanted = {"label_column": labelled, "label_map": labelled, "time_column": timed}
    return option_group("file_options", _file_options, without=[name for name in wanted if not wanted[name]])


def open_labelled(
    paths: Sequence[Path],
    options: FileOptions,
    labels: Sequence[str] | None = None,
    seed: int | None = 0,
    *,
    text_optional: bool = False,
    aspects: Sequence[str] | None = None,
) -> "LabelledFiles":
    """Calls `read_labelled` with a progress bar, and prints each file's summary to standard error."""
    from sentally.offline.files.labelled import read_labelled
    from sentally.terminal import printable, progress, stderr

    with progress("Reading") as advance:
        files = read_labelled(
            paths, options, labels, seed=seed, text_optional=text_optional, aspects=aspects, advance=advance
        )
    for summary in files.summaries:
        stderr.print("\n".join(map(printable, summary.lines())))
    return files


def check_output_path(output: Path, inputs: Sequence[Path], option: str, *, is_table: bool = False) -> None:
    """Raises BadParameter, before any work is done, if the output cannot be written or would replace reviews.

    Only an output that `is_table` may replace a file with a name such as `.csv`, and never one of the inputs.
    """
    if output.is_dir() or not output.parent.is_dir():
        problem = f"{output} is a folder" if output.is_dir() else f"there is no folder {output.parent}"
        raise typer.BadParameter(problem, param_hint=option)
    if output.exists() and any(_is_same_file(output, path) for path in inputs):
        raise typer.BadParameter(f"writing {output} would replace a file that is to be read", param_hint=option)
    if output.exists() and not is_table and _DATA_FILE.search(output.name):  # as after `--model *.csv`
        raise typer.BadParameter(f"writing {output} would replace what looks like a file of reviews", param_hint=option)


def _is_same_file(output: Path, source: Path) -> bool:
    try:
        return os.path.samestat(output.stat(), os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat())
    except OSError:
        return False


def parse_split(split: str) -> tuple[int, int, int]:
    """Returns the percentages for training, dev and test, from `80/10/10` or `80/20`."""
    parts = [int(part) if part.isdecimal() and len(part) < 4 else -1 for part in re.split(r"\s*[/,:]\s*", split)]
    if len(parts) == 2:
        parts.insert(1, 0)
    if len(parts) != 3 or sum(parts) != 100 or min(parts[0], parts[1] + 1, parts[2]) < 1:
        raise typer.BadParameter("give percentages that add up to 100, such as 80/10/10 or 80/20", param_hint="--split")
    return parts[0], parts[1], parts[2]
