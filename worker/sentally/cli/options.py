"""Options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from sentally.settings import Settings

Config = Annotated[
    Path | None,
    typer.Option("--config", "-c", envvar="SENTALLY_CONFIG", metavar="FILE", help="Settings, as a TOML file."),
]
BootstrapServers = Annotated[
    str | None,
    typer.Option("--bootstrap-servers", "-b", metavar="HOST:PORT,…", help="Overrides kafka.bootstrap_servers."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def cluster_settings(
    config: Path | None, bootstrap_servers: str | None, overrides: dict[str, Any] | None = None
) -> "Settings":
    """The settings of a command that talks to Kafka."""
    from sentally.settings import load_settings

    return load_settings(config, {"kafka.bootstrap_servers": bootstrap_servers, **(overrides or {})})
