"""Defines the `sentally` command. Commands import what they need when they run, so that `--help` is instant."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from sentally.cli.labels import labels
from sentally.errors import SentallyError
from sentally.memory import tune_for_batches
from sentally_model.errors import ModelError

COMMANDS = {
    "With Kafka": ("demo", "run", "serve", "broker", "topics", "teach", "label", "replay"),
    "On files": ("train", "evaluate", "tune", "predict", "insights", "words"),
}

app = typer.Typer(
    help="Scores the sentiment of reviews from Kafka, and learns from feedback as it runs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, names in COMMANDS.items():
    for name in names:
        app.command(rich_help_panel=panel)(getattr(import_module(f"sentally.cli.{name}"), name))
app.add_typer(labels, name="labels", rich_help_panel="With Kafka")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"sentally {version('sentally')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    tune_for_batches()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for reviews under an ASCII locale
    try:
        app()
    except Exception as error:
        from kafka.errors import KafkaError

        from sentally.terminal import printable

        if not isinstance(error, SentallyError | ModelError | KafkaError | OSError):
            raise
        sys.exit("error: " + "\n  ".join(map(printable, str(error).splitlines())))
