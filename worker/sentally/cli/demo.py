"""Defines `sentally demo`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from sentally.cli.file_options import open_labelled, with_file_options
from sentally.offline.files.rows import FileOptions


@with_file_options()
def demo(
    seconds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="End after streaming this long.", show_default="at Ctrl-C")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own labelled reviews, in place of the samples.")
    ] = None,
    *,
    file_options: FileOptions,
) -> None:
    """Watch a worker learn: starts Kafka and a worker, streams reviews and labels, and cleans up after itself."""
    from sentally.demo.examples import SAMPLE, split
    from sentally.demo.run import run_demo
    from sentally.offline.files.labelled import read_labelled

    with open_labelled([data], file_options) if data else read_labelled([SAMPLE], FileOptions()) as files:
        examples = split(files)
    run_demo(examples, seconds or math.inf)
