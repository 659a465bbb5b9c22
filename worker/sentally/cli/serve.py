"""Defines `sentally serve`."""

from pathlib import Path
from typing import Annotated

import typer

from sentally.cli.options import BootstrapServers, Config, cluster_settings


def serve(
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Overrides serve.host.")] = None,
    port: Annotated[int | None, typer.Option(help="Overrides serve.port.")] = None,
    state_dir: Annotated[Path | None, typer.Option(help="Overrides state.dir.")] = None,
) -> None:
    """Serve the HTTP API, and the pages on which people label, find and correct reviews."""
    overrides = {"serve.host": host, "serve.port": port, "state.dir": state_dir}
    settings = cluster_settings(config, bootstrap_servers, overrides)

    from sentally.memory import tune_for_serving
    from sentally.service.logs import configure_logs
    from sentally.signals import stop_on_signal
    from sentally.web.server import run_server

    configure_logs(settings.log)
    tune_for_serving()
    with stop_on_signal():
        run_server(settings)
