"""Generates the reviews that fill the benchmark's topics."""

import re
import string
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import orjson
from benchmarks.rows import Bench
from confluent_kafka import Producer

_TO_CYRILLIC = str.maketrans(string.ascii_letters, "абцдефгхийклмнопярстувшжыз" + "АБЦДЕФГХИЙКЛМНОПЯРСТУВШЖЫЗ")


def _flat(review_id: str, text: str) -> dict[str, Any]:
    return {"id": review_id, "text": text}


def titled(review_id: str, text: str) -> dict[str, Any]:
    """Returns a review whose first few words are its title."""
    cut = text.find(" ", 20) + 1
    return {"id": review_id, "title": text[:cut], "text": text[cut:]}


def nested(review_id: str, text: str) -> dict[str, Any]:
    return {"payload": {"after": _flat(review_id, text)}}


def cyrillic(text: str) -> str:
    return text.translate(_TO_CYRILLIC)


def chinese(text: str) -> str:
    """Replaces each word with one or two of 3,000 characters, and drops the spaces."""

    def characters(word: re.Match[str]) -> str:
        code = zlib.crc32(word[0].lower().encode())
        return chr(0x4E00 + code % 3000) + chr(0x4E00 + code // 3000 % 3000) * (len(word[0]) > 4)

    return re.sub(r"\w+", characters, text).replace(" ", "")


@dataclass(frozen=True)
class Load:
    topic: str
    corpus: str
    count: int
    script: Callable[[str], str] = str
    shape: Callable[[str, str], dict[str, Any]] = _flat
    serialize: Callable[[dict[str, Any]], bytes] = orjson.dumps
    producer: dict[str, Any] = field(default_factory=dict)  # how confluent-kafka sends them
    fields: dict[str, str] = field(default_factory=dict)  # the field paths that the worker needs for them

    def send(self, bench: Bench, bootstrap: str) -> None:
        texts = [self.script(row["text"]) for row in bench.corpus(self.corpus)]
        producer = Producer({"bootstrap.servers": bootstrap, "acks": 1} | self.producer)
        for number, text in zip(range(self.count), cycle(texts)):
            producer.produce(self.topic, self.serialize(self.shape(f"r{number}", text)), f"r{number}")
            if number % 50_000 == 0:
                producer.flush()
        producer.flush()
