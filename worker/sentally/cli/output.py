"""Writes output for programs."""

import sys
from typing import Annotated, Any

import orjson
import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def print_json(value: Any) -> None:
    write(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def write(data: bytes) -> None:
    """Writes bytes to standard output, so that JSON stays UTF-8 in any locale."""
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
