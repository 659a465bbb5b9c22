"""The demo from start to end: a live view in a terminal, and plain lines anywhere else."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kafka.errors import KafkaError
from rich.live import Live

from sentally.demo.deployment import Stage, open_stage
from sentally.demo.examples import Examples
from sentally.demo.history import Story
from sentally.demo.traffic import open_traffic
from sentally.demo.view import draw
from sentally.errors import NoBroker
from sentally.signals import until_told_to_stop
from sentally.terminal import stdout

TEACHING_SECONDS = 30
TEACHING_SHARE = 0.7  # of a run too short for that, so that it still shows the whole curve
GRACE_SECONDS = 10  # for a busy machine to learn the last labels
PLAIN_LINES = 10


def run_demo(examples: Examples, seconds: float) -> None:
    """Blocks until it has streamed for `seconds`, or is told to stop. Leaves no process and no file behind."""
    story = None
    with until_told_to_stop(), open_stage(examples.labels, stdout.print) as stage:
        try:
            with open_traffic(stage, examples) as traffic:
                rounds = traffic.rounds(min(TEACHING_SECONDS, seconds * TEACHING_SHARE))
                story = Story(examples, next(rounds))
                deadline = time.monotonic() + seconds
                with (_live if stdout.is_interactive else _plain)(story, stage) as show:
                    while time.monotonic() < deadline + (0 if story.all_learned else GRACE_SECONDS):
                        story.add(next(rounds))
                        show()
        except KafkaError as error:
            stage.check()
            raise NoBroker(f"the demo lost touch with its broker: {error}") from None
    if story:
        stdout.print(story.summary())


@contextmanager
def _live(story: Story, stage: Stage) -> Iterator[Callable[[], None]]:
    with Live(draw(story, stage), console=stdout, screen=True, auto_refresh=False) as live:
        yield lambda: live.update(draw(story, stage), refresh=True)


@contextmanager
def _plain(story: Story, stage: Stage) -> Iterator[Callable[[], None]]:
    total, steps_shown = len(story.examples.to_teach), set()

    def show() -> None:
        if (step := story.last.learned * PLAIN_LINES // total) not in steps_shown:
            steps_shown.add(step)
            stdout.print(f"{story.last.learned:>14,}  {story.scored:>14,}  {story.last.accuracy:>8.1%}")

    stdout.print(f"Kafka is at {stage.broker.address}, and the worker's metrics at {stage.metrics_url}")
    stdout.print(f"Teaching {total:,} reviews, and measuring on {len(story.examples.held_out):,} others")
    stdout.print("Labels learned  Reviews scored  Accuracy")
    show()
    yield show
