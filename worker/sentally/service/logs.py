"""Formats logs as text in a terminal, and as one JSON object a line elsewhere."""

import logging
import sys
import traceback

import orjson

from sentally import clock
from sentally.settings import Log
from sentally.terminal import printable


def configure_logs(settings: Log) -> None:
    as_text = settings.format == "text" or (settings.format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Text() if as_text else _Json())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("sentally").setLevel(settings.level.upper())
    # Below INFO the client logs passwords and reviews. In an outage it repeats itself, and our loops say it once.
    client = logging.getLogger("kafka")
    client.propagate = settings.level == "debug"
    client.setLevel(logging.INFO if client.propagate else logging.WARNING)


def _stack(record: logging.LogRecord) -> str:
    """Returns an error's traceback and type, without its message, which could quote a review."""
    if not record.exc_info or not record.exc_info[0]:
        return ""
    kind, _, trace = record.exc_info
    return "".join(["Traceback (most recent call last):\n", *traceback.format_tb(trace), kind.__name__])


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower():7} {printable(record.getMessage())}"
        return f"{line}\n{_stack(record)}".rstrip()


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": clock.format_time(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": printable(record.getMessage()),
        }
        return orjson.dumps(entry | {"stack": stack} if (stack := _stack(record)) else entry).decode()
