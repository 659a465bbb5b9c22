"""Defines `sentally label`."""

import getpass
import sys
from typing import Annotated

import typer

from sentally.cli.options import BootstrapServers, Config, cluster_settings
from sentally.errors import NoBroker, SentallyError


def label(
    labeler: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose labels these are.", show_default="your login name")
    ] = None,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Label the audit topic's reviews, one key each. Labelers share the queue, and resume where they stopped."""
    from kafka.errors import KafkaError

    from sentally.admin.feedback_sender import open_sender
    from sentally.labeling.queue import open_queue
    from sentally.labeling.screen import Screen
    from sentally.labeling.session import LabelingSession
    from sentally.messages.feedback import MAX_LABELER_CHARACTERS
    from sentally.signals import stop_on_signal

    name = getpass.getuser() if labeler is None else labeler.strip()
    if not 0 < len(name) <= MAX_LABELER_CHARACTERS or not name.isprintable():
        raise typer.BadParameter(f"give a name of 1 to {MAX_LABELER_CHARACTERS} characters", param_hint="--labeler")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise SentallyError("`sentally label` needs a terminal. To send a labelled file, use `sentally teach`.")
    settings = cluster_settings(config, bootstrap_servers)
    try:
        with open_queue(settings, name) as queue, open_sender(settings) as sender:
            session = LabelingSession(queue, sender, name)
            with stop_on_signal():
                Screen(queue, session, settings.model.labels).run()
    except KafkaError as error:
        raise NoBroker(
            f"lost its connection to Kafka ({error}). Run the command again to go on where you were."
        ) from None
    typer.echo(f"{session.summary()}.")
