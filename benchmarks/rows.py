"""Defines the input and the output of every part of the speed benchmark."""

import gzip
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson


@dataclass(frozen=True)
class Bench:
    data: Path  # the folder of corpora
    folder: Path  # for models, topics and other files; what is there may be from an earlier run
    rounds: int

    def corpus(self, name: str) -> list[dict[str, str]]:
        with gzip.open(self.data / f"{name}.jsonl.gz") as lines:
            return list(map(orjson.loads, lines))

    def medians(self, runs: dict[str, Callable[[], float]]) -> dict[str, float]:
        """Takes turns among the runs, so that a busy moment of the machine hits them alike."""
        results = [[run() for run in runs.values()] for _ in range(self.rounds)]
        return dict(zip(runs, map(statistics.median, zip(*results, strict=True)), strict=True))


@dataclass(frozen=True)
class Row:
    """Holds one line of the table. With `other`, the figure is compared with that of a peer or of another case."""

    path: str
    figure: float
    unit: str  # a unit that ends in "/s" is a rate, and in any other, less is better
    other: tuple[str, float] | None = None

    def __str__(self) -> str:
        compared, ratio = "", ""
        if self.other:
            name, figure = self.other
            better = self.figure / figure if self.unit.endswith("/s") else figure / self.figure
            compared, ratio = f"{name}: {_shown(figure, self.unit)}", f"{better:.2f}×"
        return f"| {self.path} | {_shown(self.figure, self.unit)} | {compared} | {ratio} |"


HEADER = "| Path | Sentally | Compared with | Speed ratio |\n|---|--:|--:|--:|"

Measure = Callable[[Bench], Iterator[Row]]
"""Each module of the benchmark has `ROWS: dict[str, Measure]`, by the names that select them."""


def peak_megabytes(pid: int) -> float:
    """Returns a process's peak resident memory, as Linux reports it."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _shown(figure: float, unit: str) -> str:
    rounded = float(f"{figure:.3g}")
    return f"{rounded:,.10g}{unit if unit.startswith('/') else ' ' + unit}"
