"""Draws the labeling screen, and handles its keys."""

import os
from collections.abc import Sequence
from functools import lru_cache

from rich.console import Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from sentally.labeling import keyboard
from sentally.labeling.audit_topic import Review
from sentally.labeling.session import LabelingSession
from sentally.messages.dead_letters import Reason, Refused
from sentally.terminal import printable, stdout

LABEL_KEYS = "123456789abcdefghijklmnoprtvwxyz"  # one for each of the most labels that a model can have
SKIP, UNDO, QUIT = "s", "u", "q"
MAX_WIDTH = 100
MIN_WIDTH, MIN_HEIGHT = 20, 10


class Screen:
    """Shows one review at a time, without its prediction, which would bias the labeler and the live accuracy."""

    def __init__(self, session: LabelingSession, labels: Sequence[str]) -> None:
        self._session = session
        self._labels = dict(zip(LABEL_KEYS, labels, strict=False))
        self._review: Review | None = None
        self._waiting = 0
        self._note = ""
        self._top_line = 0
        self._page_lines = 1

    def run(self) -> None:
        """Blocks until the labeler quits. Raises KafkaError."""
        with keyboard.single_keys(), Live(console=stdout, screen=True, auto_refresh=False) as live:
            drawn = None
            while True:
                self._advance()
                fit_to_terminal()
                is_shown = stdout.width >= MIN_WIDTH and stdout.height >= MIN_HEIGHT
                if drawn != (state := (self._review, self._note, self._top_line, stdout.size)):
                    live.update(self._draw() if is_shown else Text("Enlarge the window"), refresh=True)
                    drawn = state
                if (key := keyboard.read_key(0.25)) in (QUIT, keyboard.END_OF_INPUT):
                    return
                if key and is_shown:
                    self._press(key)

    def _advance(self) -> None:
        review = self._session.current()
        if review != self._review:
            self._review, self._top_line, self._waiting = review, 0, self._session.labeler.queue.waiting
            if review:
                keyboard.drop_typed_keys()  # they were not meant for a review that nobody has seen yet

    def _press(self, key: str) -> None:
        page = self._page_lines
        scrolls = {keyboard.UP: -1, keyboard.DOWN: 1, keyboard.PAGE_UP: -page, keyboard.PAGE_DOWN: page, " ": page}
        if key in scrolls:
            self._top_line += scrolls[key]
        elif key == UNDO:
            undone = self._session.undo()
            self._note = f"Took back: {undone.label or 'skipped'}" if undone else "Nothing to undo"
        elif self._review and (key == SKIP or key in self._labels):
            self._decide(self._review, self._labels.get(key))

    def _decide(self, review: Review, label: str | None) -> None:
        try:
            self._session.decide(review, label)
            self._note = f"Last: {label or 'skipped'}"
        except Refused as refused:
            too_large = "This review is too large to send with a label. Skip it."
            self._note = "That review has been erased." if refused.reason == Reason.ERASED else too_large

    def _draw(self) -> RenderableType:
        width = min(stdout.width, MAX_WIDTH)
        keys = self._key_help().wrap(stdout, width)
        self._page_lines = max(stdout.height - len(keys) - 7, 1)
        header = Table.grid(expand=True)
        header.width = width
        header.add_column(no_wrap=True)
        header.add_column(justify="right", no_wrap=True)
        header.add_row(
            Text.assemble((" Sentally ", "bold reverse"), f" labeling as {printable(self._session.labeler.name)}"),
            Text(f"{self._session.summary()}, {self._waiting:,} waiting", "dim"),
        )
        note = Text(f" {printable(self._note)}", "dim", no_wrap=True)
        return Group(header, self._panel(width), *keys, note)

    def _panel(self, width: int) -> Panel:
        if not self._review:
            empty = Text("The queue is empty. New reviews appear here as they arrive.", "dim")
            return Panel(empty, width=width, padding=(1, 2), border_style="dim")
        lines = _wrapped(self._review.text, max(width - 6, 2))
        self._top_line = max(min(self._top_line, len(lines) - self._page_lines), 0)
        shown = lines[self._top_line : self._top_line + self._page_lines]
        place = f"lines {self._top_line + 1}-{self._top_line + len(shown)} of {len(lines):,}: ↑ ↓ and space scroll"
        return Panel(
            Group(*shown),
            title=Text(printable(self._review.id)),
            title_align="left",
            subtitle=Text(place, "yellow") if len(shown) < len(lines) else None,
            width=width,
            padding=(1, 2),
            border_style="cyan",
        )

    def _key_help(self) -> Text:
        actions = self._labels | {SKIP: "skip", UNDO: "undo", QUIT: "quit"}
        parts = (
            Text.assemble((f"\xa0{key}\xa0", "reverse"), f"\xa0{printable(name)}") for key, name in actions.items()
        )
        return Text("   ").join(parts)


def fit_to_terminal() -> None:
    """Makes `stdout` draw at the window's real size. A larger COLUMNS or LINES would scroll the drawing away."""
    columns, lines = os.get_terminal_size()
    stdout.size = columns or 80, lines or 24  # a pseudo-terminal may have no size


@lru_cache(maxsize=1)
def _wrapped(text: str, width: int) -> list[Text]:
    return list(Text("\n".join(map(printable, text.splitlines()))).wrap(stdout, width))
