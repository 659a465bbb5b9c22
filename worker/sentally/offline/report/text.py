"""Prints reports for a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console

from sentally.terminal import printable, stdout

if TYPE_CHECKING:
    from sentally.offline.report.evaluation import EvaluationReport


def print_table(
    rows: Sequence[Sequence[str]], console: Console = stdout, *, header: bool = True, left: Sequence[int] = (0,)
) -> None:
    """Prints columns aligned to the right, except those in `left`. No cell is cut or wrapped to fit the screen."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        line = "   ".join(cell + pads[at] if at in left else pads[at] + cell for at, cell in enumerate(row))
        console.print(line.rstrip(), style="bold" if header and not number else None)


def print_report(report: "EvaluationReport") -> None:
    stdout.print()
    stdout.print(printable(report.title), style="bold")
    print_table(report.headlines(), header=False, left=(0, 2))
    for rows in report.tables().values():
        stdout.print()
        print_table(rows)
    for note in report.notes():
        stdout.print(printable(note))
    if windows := report.evaluation and report.evaluation.windows:
        stdout.print()
        starts = [0, *(point.learned for point in windows)]
        rows = [
            [f"{start + 1:,} to {end:,}", f"{share:.1%}"] for start, (end, share) in zip(starts, windows, strict=False)
        ]
        print_table([["Examples", "Accuracy"], *rows])
