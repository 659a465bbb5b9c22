"""The options of every command that reads the user's files."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sentally.files.rows import FileOptions

if TYPE_CHECKING:
    from sentally.files.labelled import LabelledFiles

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE…", help="CSV, TSV, JSON or JSON Lines, gzipped or not; a folder; - for standard input."
    ),
]


def _option(metavar: str, help_: str) -> Any:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel="Reading files")


def _file_options(
    encoding: Annotated[str, _option("NAME", "Such as cp1252, latin-1 or utf-16.")] = "utf-8",
    text_column: Annotated[str | None, _option("NAME", "The text's column, by name or number.")] = None,
    title_column: Annotated[str | None, _option("NAME", "A title to score with the text; '' for none.")] = None,
    id_column: Annotated[str | None, _option("NAME", "The column of review ids.")] = None,
    label_column: Annotated[str | None, _option("NAME", "The label's column.")] = None,
    label_map: Annotated[list[str] | None, _option("VALUE=LABEL,…", "Such as 1=negative,2=positive,0=skip.")] = None,
) -> FileOptions:
    pairs = [pair.rpartition("=") for pairs in label_map or () for pair in pairs.split(",")]
    if not all(equals and label.strip() for _, equals, label in pairs):
        raise typer.BadParameter("write it as 1=negative,2=positive", param_hint="--label-map")
    meanings = {value: label for value, _, label in pairs}
    return FileOptions(encoding, text_column, title_column, label_column, id_column, meanings)


def with_file_options(labelled: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turns a command's keyword-only parameter `file_options` into `--encoding`, `--text-column` and the rest."""
    parameters = inspect.signature(_file_options).parameters
    added = [
        each.replace(kind=each.KEYWORD_ONLY) for name, each in parameters.items() if labelled or "label" not in name
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            file_options = _file_options(**{each.name: arguments.pop(each.name) for each in added})
            command(**arguments, file_options=file_options)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "file_options"]
        run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in own + added}
        return run

    return decorate


def open_labelled(
    paths: Sequence[Path], options: FileOptions, labels: Sequence[str] | None = None, seed: int | None = 0
) -> "LabelledFiles":
    """`read_labelled` with a progress bar, and then each file's summary on standard error."""
    from sentally.files.labelled import read_labelled
    from sentally.terminal import printable, progress, stderr

    with progress("Reading") as advance:
        files = read_labelled(paths, options, labels, seed=seed, advance=advance)
    for summary in files.summaries:
        stderr.print("\n".join(map(printable, summary.lines())))
    return files
