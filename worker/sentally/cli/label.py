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
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Only reviews in this language, such as de.", show_default="all")
    ] = None,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Label the audit topic's reviews, one key each. Labelers share the queue, and resume where they stopped."""
    from kafka.errors import KafkaError

    from sentally.admin.feedback_sender import open_sender
    from sentally.labeling.audit_topic import LANGUAGES
    from sentally.labeling.queue import open_queue
    from sentally.labeling.screen import Screen
    from sentally.labeling.session import Labeler, LabelingSession
    from sentally.messages.feedback import MAX_LABELER_CHARACTERS
    from sentally.signals import stop_on_signal
    from sentally.terminal import stdout

    name = getpass.getuser() if labeler is None else labeler.strip()
    if not 0 < len(name) <= MAX_LABELER_CHARACTERS or not name.isprintable():
        raise typer.BadParameter(f"give a name of 1 to {MAX_LABELER_CHARACTERS} characters", param_hint="--labeler")
    if language not in (None, *LANGUAGES):
        raise typer.BadParameter(f"give one of {', '.join(LANGUAGES)}", param_hint="--language")
    if not (sys.stdin.isatty() and sys.stdout.isatty() and stdout.is_interactive):  # TERM=dumb would stay blank
        raise SentallyError(
            "`sentally label` needs a terminal that can draw a screen. "
            "To label in a browser, use `sentally serve`, and to send a labelled file, `sentally teach`."
        )
    settings = cluster_settings(config, bootstrap_servers)
    try:
        with open_queue(settings) as queue, open_sender(settings) as sender:
            session = LabelingSession(Labeler(queue, sender, name), language)
            with stop_on_signal():
                Screen(session, settings.model.labels).run()
    except KafkaError as error:
        raise NoBroker(
            f"lost its connection to Kafka ({error}). Run the command again to go on where you were."
        ) from None
    typer.echo(f"{session.summary()}.")
