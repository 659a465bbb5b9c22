"""Runs the demo, with a live view in a terminal and plain lines anywhere else."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kafka.errors import KafkaError
from rich.live import Live

from sentally.demo.deployment import DemoDeployment, open_deployment
from sentally.demo.examples import Examples
from sentally.demo.history import History
from sentally.demo.traffic import open_traffic
from sentally.demo.view import draw
from sentally.errors import NoBroker
from sentally.signals import stop_on_signal
from sentally.terminal import stdout

TEACHING_SECONDS = 40
TEACHING_SHARE = 0.7  # of a run too short for that, so that it still shows the whole curve
GRACE_SECONDS = 30  # for a busy machine to adapt, and to learn the last labels
PLAIN_LINES = 10


def run_demo(examples: Examples, seconds: float) -> None:
    """Blocks until it has streamed for `seconds`, or is told to stop. Leaves no process and no file behind."""
    history = None
    with stop_on_signal(), open_deployment(examples, stdout.print) as deployment:
        try:
            with open_traffic(deployment, examples) as traffic:
                rounds = traffic.rounds(min(TEACHING_SECONDS, seconds * TEACHING_SHARE))
                history = History(examples, next(rounds))
                deadline = time.monotonic() + seconds
                with (_live if stdout.is_interactive else _plain)(history, deployment) as show:
                    while time.monotonic() < deadline + (0 if history.all_learned else GRACE_SECONDS):
                        history.add(next(rounds))
                        show()
        except KafkaError as error:
            deployment.check()
            raise NoBroker(f"the demo lost its connection to its broker: {error}") from None
    if history:
        stdout.print(history.summary())


@contextmanager
def _live(history: History, deployment: DemoDeployment) -> Iterator[Callable[[], None]]:
    with Live(draw(history, deployment), console=stdout, screen=True, auto_refresh=False) as live:
        yield lambda: live.update(draw(history, deployment), refresh=True)


@contextmanager
def _plain(history: History, deployment: DemoDeployment) -> Iterator[Callable[[], None]]:
    examples, parts_shown = history.examples, set()

    def show() -> None:
        last = history.last
        part = (last.read + last.learned) * PLAIN_LINES // examples.steps, history.adapted.accuracy
        if part not in parts_shown:
            parts_shown.add(part)
            stdout.print(f"{last.read:>12,}  {last.learned:>14,}  {last.accuracy:>8.1%}")

    stdout.print(f"The pages are at {deployment.pages_url}")
    stdout.print(f"Kafka is at {deployment.broker.address}, and the worker's metrics at {deployment.metrics_url}")
    stdout.print(f"Streaming {len(examples.stream):,} reviews, and measuring on {len(examples.held_out):,} others")
    stdout.print("Reviews read  Labels learned  Accuracy")
    show()
    yield show
