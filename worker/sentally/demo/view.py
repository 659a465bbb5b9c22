"""The demo's live view: figures, the learning curve, and the reviews as they go by."""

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

from sentally.demo.deployment import Stage
from sentally.demo.history import Story
from sentally.terminal import printable
from sentally_model.labels import usual_polarity

BLOCKS = " ▁▂▃▄▅▆▇█"
AXIS_WIDTH = 6
COLOURS = {1: "green", 0: "yellow", -1: "red"}  # by a label's polarity
SHOWN_CHARACTERS = 300
LABEL_LINES = 3


def draw(story: Story, stage: Stage) -> Layout:
    top, whole = Layout(ratio=5), Layout()
    top.split_row(
        Layout(_panel(_figures(story), "Model"), size=31),
        Layout(_panel(Curve(story), f"Accuracy on {len(story.examples.held_out):,} reviews never taught")),
    )
    whole.split_column(
        Layout(_header(story), size=1),
        top,
        Layout(_panel(_predictions(story), "Predictions on those reviews"), ratio=4),
        Layout(_panel(_labels(story), "Labels arriving, on other reviews"), size=LABEL_LINES + 2),
        Layout(Text(f" Kafka {stage.broker.address} · {stage.metrics_url} · Ctrl-C ends it", "dim"), size=1),
    )
    return whole


@dataclass(frozen=True)
class Curve:
    """Accuracy against labels learned, as columns that fill whatever room there is."""

    story: Story

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, height = max(options.max_width - AXIS_WIDTH, 2), max((options.height or 8) - 1, 2)
        accuracies = self.story.curve.values()
        low = max(math.floor(min(accuracies) * 20) - 1, 0) / 20
        high = min(max(math.ceil(max(accuracies) * 20) / 20, low + 0.15), 1)
        eighths = [round((accuracy - low) / (high - low) * height * 8) for accuracy in self._columns(width)]
        ticks = {0: f"{low:.0%} ┤", height - 1: f"{high:.0%} ┤"}
        for row in reversed(range(height)):
            bars = "".join(BLOCKS[min(max(filled - row * 8, 0), 8)] for filled in eighths)
            yield Text.assemble((ticks.get(row, "│").rjust(AXIS_WIDTH), "dim"), (bars, "cyan"), no_wrap=True)
        end = f"{len(self.story.examples.to_teach):,} labels"
        yield Text(f"{'':{AXIS_WIDTH}}0{end:>{width - 1}}", "dim", no_wrap=True)

    def _columns(self, width: int) -> list[float]:
        """The accuracy last measured at each column's number of labels, as far as learning has come."""
        counts, total = sorted(self.story.curve), len(self.story.examples.to_teach)
        reached = (count for column in range(width) if (count := column * total / (width - 1)) <= counts[-1])
        return [self.story.curve[counts[max(bisect_right(counts, count) - 1, 0)]] for count in reached]


def _panel(content: RenderableType, title: str) -> Panel:
    return Panel(content, title=Text(title, "bold not dim"), title_align="left", border_style="dim")


def _header(story: Story) -> Text:
    doing = "has learned every label, and goes on scoring" if story.all_learned else "learns from labels as it scores"
    return Text.assemble((" Sentally ", "bold reverse"), f" A worker on real Kafka {doing}", no_wrap=True)


def _figures(story: Story) -> Table:
    total, gain = len(story.examples.to_teach), (story.last.accuracy - story.first.accuracy) * 100
    rows = Table.grid(Column(style="dim", no_wrap=True), Column(justify="right", no_wrap=True), expand=True)
    rows.add_row("Accuracy", Text(f"{story.last.accuracy:.1%}", "bold cyan"))
    rows.add_row("With no labels", f"{story.first.accuracy:.1%}")
    rows.add_row("Change", Text(f"{gain:+.1f} points", COLOURS[(gain > 0) - (gain < 0)]))
    rows.add_row("Scored", f"{story.scored:,}")
    rows.add_row("Labels learned", f"{story.last.learned:,}")
    figures = Table.grid(expand=True)
    figures.add_row(rows)
    figures.add_row(ProgressBar(total, story.last.learned, complete_style="cyan", finished_style="green"))
    return figures


def _predictions(story: Story) -> Table:
    marks = {True: Text("✓", "green"), False: Text("✗", "bold red")}
    return _lines(
        (
            Text.assemble(
                marks[verdict.right],
                " ",
                _label(verdict.label),
                (f" {verdict.confidence:4.0%}", "dim"),
            ),
            Text.assemble(("now right: ", "bold cyan") if mended else "", _review(text)),
        )
        for text, verdict, mended in story.feed
    )


def _labels(story: Story) -> Table:
    learned = story.examples.to_teach[: story.last.learned]
    return _lines((_label(label), _review(text)) for text, label in reversed(learned[-LABEL_LINES:]))


def _lines(rows: Iterable[tuple[Text, Text]]) -> Table:
    table = Table.grid(Column(no_wrap=True), Column(no_wrap=True, ratio=1), padding=(0, 2), expand=True)
    for row in rows:
        table.add_row(*row)
    return table


def _label(label: str) -> Text:
    return Text(printable(label[:20]), COLOURS[usual_polarity(label)])


def _review(text: str) -> Text:
    return Text(printable(text[:SHOWN_CHARACTERS]))
