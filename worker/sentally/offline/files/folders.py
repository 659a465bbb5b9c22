"""Reads a folder that has a subfolder for each label, such as pos/ and neg/, and a .txt file for each review."""

import os
from collections.abc import Iterator
from pathlib import Path

from sentally.offline.files.rows import BadFile, Request, Rows
from sentally.offline.files.source import MAX_ROW_CHARACTERS, read_lines
from sentally.offline.files.tables import read_synthetic_table

_LABEL_FOLDERS = ("pos", "neg", "positive", "negative")


def read_folder(folder: Path, request: Request) -> Rows:
    """Opens a folder of reviews. A review's id is its path inside the folder."""
    try:
        subfolders = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
        files = {subfolder.name: names for subfolder in subfolders if (names := _text_files(subfolder))}
        nested = [path for path in subfolders if any((path / name).is_dir() for name in _LABEL_FOLDERS)]
    except OSError as error:
        raise BadFile(f"Cannot read {error.filename}: {error.strerror}.") from None
    if nested:
        raise BadFile(f"{folder} has its labels' folders one level down. Name the part to read, such as {nested[-1]}.")
    if not files:
        raise BadFile(f"{folder} has no subfolders, such as pos/ and neg/, with a .txt file for each review.")
    rows = _rows(folder, files, request.options.encoding)
    return read_synthetic_table(["id", "text", "label"], rows, request, "a folder for each label", "file")


def _text_files(folder: Path) -> list[str]:
    names = os.listdir(folder)  # noqa: PTH208 - a Path for each of many files costs time and memory
    return sorted(name for name in names if name.lower().endswith(".txt") and not name.startswith("."))


def _rows(folder: Path, files: dict[str, list[str]], encoding: str) -> Iterator[tuple[int, list[str]]]:
    pairs = ((label, name) for label, names in files.items() for name in names)
    for number, (label, name) in enumerate(pairs, 1):
        path, text = folder / label / name, ""
        for line in read_lines(path, encoding):
            text += line
            if len(text) >= MAX_ROW_CHARACTERS:
                raise BadFile(f"{path}: a review may have up to {MAX_ROW_CHARACTERS:,} characters.")
        yield number, [f"{label}/{name}", text, label]
