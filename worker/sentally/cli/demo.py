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
    """Watch a worker learn: starts Kafka, a worker and the pages, streams reviews, and cleans up after itself."""
    from sentally.demo.examples import split_files, split_sample
    from sentally.demo.run import run_demo

    if data:
        with open_labelled([data], file_options) as files:
            examples = split_files(files)
    else:
        examples = split_sample()
    run_demo(examples, seconds or math.inf)
