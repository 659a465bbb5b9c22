"""Defines `sentally broker`."""

import time
from pathlib import Path
from typing import Annotated

import typer


def broker(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The loopback port to listen on.")] = 9092,
    data_dir: Annotated[
        Path, typer.Option(help="Where topics are kept between runs: a new folder, or an earlier run's.")
    ] = Path("sentally-broker"),
) -> None:
    """Run Apache Kafka on this machine, without Docker or an installed Java."""
    from sentally.broker import LocalBroker
    from sentally.signals import stop_on_signal

    with stop_on_signal(), LocalBroker(data_dir, port) as kafka:
        typer.echo(f"Kafka is listening on {kafka.address}, with its data in {data_dir}. Ctrl-C stops it.")
        while True:
            time.sleep(0.5)
            kafka.check()
