"""Defines `sentally run`."""

import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from sentally.cli.options import BootstrapServers, Config, cluster_settings


def run(
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
    state_dir: Annotated[Path | None, typer.Option(help="Overrides state.dir.")] = None,
    http_port: Annotated[int | None, typer.Option(help="Overrides http.port.")] = None,
) -> None:
    """Run the worker: score reviews, learn from feedback, serve metrics."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From a thread, as the handler may interrupt the main one while that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    settings = cluster_settings(config, bootstrap_servers, {"state.dir": state_dir, "http.port": http_port})

    from sentally.memory import tune_for_serving
    from sentally.service.logs import configure_logs
    from sentally.service.worker import run_worker

    configure_logs(settings.log)
    tune_for_serving()
    run_worker(settings, stop)
