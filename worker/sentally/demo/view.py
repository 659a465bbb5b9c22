"""Draws the demo's live view: figures, the learning curve, and the reviews as they go by."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.layout import Layout
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from sentally.demo.deployment import DemoDeployment
from sentally.demo.history import History
from sentally.terminal import printable
from sentally_model.labels import usual_polarity

BLOCKS = " ▁▂▃▄▅▆▇█"
AXIS_WIDTH = 6
COLOURS = {1: "green", 0: "yellow", -1: "red"}  # by a label's polarity
SHOWN_CHARACTERS = 300
LABEL_LINES = 3


def draw(history: History, deployment: DemoDeployment) -> Layout:
    top, whole = Layout(ratio=5), Layout()
    top.split_row(
        Layout(_panel(_figures(history), "Model"), size=31),
        Layout(_panel(Curve(history), f"Accuracy on {len(history.examples.held_out):,} reviews never taught")),
    )
    whole.split_column(
        Layout(_header(history, deployment), size=2),
        top,
        Layout(_panel(_predictions(history), "Predictions on those reviews"), ratio=4),
        Layout(_panel(_labels(history), "Labels arriving, on other reviews"), size=LABEL_LINES + 2),
        Layout(Text(f" Kafka {deployment.broker.address} · {deployment.metrics_url} · Ctrl-C ends it", "dim"), size=1),
    )
    return whole


@dataclass(frozen=True)
class Curve:
    """Draws accuracy against reviews read and then labels learned, as columns that fill whatever room there is."""

    history: History

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, height = max(options.max_width - AXIS_WIDTH, 2), max((options.height or 8) - 1, 2)
        accuracies = self.history.curve.values()
        low = max(math.floor(min(accuracies) * 20) - 1, 0) / 20
        high = min(max(math.ceil(max(accuracies) * 20) / 20, low + 0.15), 1)
        eighths = [round((accuracy - low) / (high - low) * height * 8) for accuracy in self._columns(width)]
        ticks = {0: f"{low:.0%} ┤", height - 1: f"{high:.0%} ┤"}
        examples = self.history.examples
        reading = round(width * len(examples.stream) / examples.steps)
        for row in reversed(range(height)):
            bars = "".join(BLOCKS[min(max(filled - row * 8, 0), 8)] for filled in eighths)
            tick = ticks.get(row, "│").rjust(AXIS_WIDTH)
            yield Text.assemble((tick, "dim"), (bars[:reading], "magenta"), (bars[reading:], "cyan"), no_wrap=True)
        phases = f"{len(examples.stream):,} reviews read".ljust(reading), f"{len(examples.to_teach):,} labels"
        yield Text.assemble(" " * AXIS_WIDTH, (phases[0], "magenta"), (phases[1], "cyan"), no_wrap=True)

    def _columns(self, width: int) -> list[float]:
        """Returns the accuracy last measured at each column's step, as far as learning has come."""
        counts, total = sorted(self.history.curve), self.history.examples.steps
        reached = (count for column in range(width) if (count := column * total / (width - 1)) <= counts[-1])
        return [self.history.curve[counts[max(bisect_right(counts, count) - 1, 0)]] for count in reached]


def _panel(content: RenderableType, title: str) -> Panel:
    return Panel(content, title=Text(title, "bold not dim"), title_align="left", border_style="dim")


def _header(history: History, deployment: DemoDeployment) -> Text:
    doing = "learns from labels as it scores" if history.last.learned else "adapts to the stream, with no labels"
    doing = "has learned every label, and goes on scoring" if history.all_learned else doing
    pages = "\n Label, find and correct these reviews at ", (deployment.pages_url, "bold underline")
    return Text.assemble((" Sentally ", "bold reverse"), f" A worker on real Kafka {doing}", *pages, no_wrap=True)


def _figures(history: History) -> Table:
    total = len(history.examples.to_teach)
    rows = Table.grid(Column(style="dim", no_wrap=True), Column(justify="right", no_wrap=True), expand=True)
    rows.add_row("Accuracy", Text(f"{history.last.accuracy:.1%}", "bold cyan"))
    rows.add_row("At first", f"{history.first.accuracy:.1%}")
    rows.add_row("Before any label", Text(f"{history.adapted.accuracy:.1%}", "magenta"))
    rows.add_row("Scored", f"{history.scored:,}")
    rows.add_row("Labels learned", f"{history.last.learned:,}")
    figures = Table.grid(expand=True)
    figures.add_row(rows)
    figures.add_row(ProgressBar(total, history.last.learned, complete_style="cyan", finished_style="green"))
    return figures


def _predictions(history: History) -> Table:
    marks = {True: Text("✓", "green"), False: Text("✗", "bold red")}
    return _lines(
        (
            Text.assemble(
                marks[prediction.is_correct], " ", _label(prediction.label), (f" {prediction.confidence:4.0%}", "dim")
            ),
            Text.assemble(("now right: ", "bold cyan") if is_fixed else "", _review(text)),
        )
        for text, prediction, is_fixed in history.feed
    )


def _labels(history: History) -> Table:
    learned = history.examples.to_teach[: history.last.learned]
    return _lines((_label(it.label), _review(it.text)) for it in reversed(learned[-LABEL_LINES:]))


def _lines(rows: Iterable[tuple[Text, Text]]) -> Table:
    table = Table.grid(Column(no_wrap=True), Column(no_wrap=True, ratio=1), padding=(0, 2), expand=True)
    for row in rows:
        table.add_row(*row)
    return table


def _label(label: str | None) -> Text:
    return Text(printable(label[:20]), COLOURS[usual_polarity(label)]) if label else Text("no label", "dim")


def _review(text: str) -> Text:
    return Text(printable(text[:SHOWN_CHARACTERS]))
