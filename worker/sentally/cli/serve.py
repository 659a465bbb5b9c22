"""Defines `sentally serve`."""

from sentally.cli.options import BootstrapServers, Config, cluster_settings
from sentally.errors import SentallyError


def serve(config: Config = None, bootstrap_servers: BootstrapServers = None) -> None:
    """Serve the HTTP API, and the pages on which people label, find and correct reviews."""
    cluster_settings(config, bootstrap_servers)
    raise SentallyError("the settings are valid, but this version has no server yet")
