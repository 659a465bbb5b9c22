"""Defines the tables of the recent reviews, and how their words and fields are indexed."""

import re
from hashlib import blake2b
from typing import Any

FORMAT = 1
TIME_SHIFT = 24  # a review's key is its time in seconds, and a serial number in the bits below. So keys sort by time

SCHEMA = f"""
CREATE TABLE state (settings TEXT, serial INT, reviews INT, removed INT, erasures INT, scrub_at REAL);
CREATE TABLE sources (source INTEGER PRIMARY KEY, topic_id TEXT, partition INT, position INT);
CREATE TABLE reviews (
    key INTEGER PRIMARY KEY, id TEXT UNIQUE, source INT, offset INT, record_key BLOB, digest TEXT,
    label TEXT, language TEXT, fields TEXT, tags TEXT, text TEXT, spaced TEXT
);
CREATE INDEX by_place ON reviews (source, offset);
CREATE INDEX by_record_key ON reviews (record_key) WHERE record_key IS NOT NULL;
CREATE TABLE tallies (minute INT, label TEXT, count INT, PRIMARY KEY (minute, label)) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5(
    text, tags, content='', columnsize=0, tokenize='unicode61 remove_diacritics 2'
);

CREATE TRIGGER added AFTER INSERT ON reviews BEGIN
    INSERT INTO words (rowid, text, tags) VALUES (new.key, coalesce(new.spaced, new.text), new.tags);
    INSERT INTO tallies VALUES ((new.key >> {TIME_SHIFT}) / 60, new.label, 1)
        ON CONFLICT (minute, label) DO UPDATE SET count = count + 1;
    UPDATE state SET reviews = reviews + 1;
END;
CREATE TRIGGER removed AFTER DELETE ON reviews BEGIN
    INSERT INTO words (words, rowid, text, tags) VALUES ('delete', old.key, coalesce(old.spaced, old.text), old.tags);
    UPDATE tallies SET count = count - 1 WHERE minute = (old.key >> {TIME_SHIFT}) / 60 AND label = old.label;
    DELETE FROM tallies WHERE minute = (old.key >> {TIME_SHIFT}) / 60 AND count = 0;
    UPDATE state SET reviews = reviews - 1, removed = removed + 1;
END;
"""

# Thai, Lao, kana, Han and Hangul, in which a space does not end each word.
_UNSPACED = re.compile("([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f])")


def spaced(text: str) -> str | None:
    """Makes a word of each character in such a script, so that a phrase finds any run of them. None if it has none.

    >>> spaced("USB充电").split(), spaced("très bien")
    (['USB', '充', '电'], None)
    """
    return None if text.isascii() or not _UNSPACED.search(text) else " ".join(_UNSPACED.split(text))


def tag(name: str, value: Any) -> str:
    """Returns one indexed word for a field's value, whatever its case. The language is the field without a name."""
    return blake2b(f"{name}\0{value}".casefold().encode(), digest_size=8).hexdigest()


def tags(language: str, fields: dict[str, Any]) -> str:
    values = ((name, it) for name, value in fields.items() for it in (value if isinstance(value, list) else [value]))
    return " ".join(tag(name, value) for name, value in [("", language), *values])
