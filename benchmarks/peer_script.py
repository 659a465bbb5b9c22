"""Implements Sentally's commands as a script on Vowpal Wabbit, the fastest peer on long reviews.

    python -m benchmarks.peer_script train|evaluate|predict FILE.jsonl.gz MODEL

It unzips and parses with the libraries that Sentally uses, and hands Vowpal Wabbit a whole file, which is faster than a
call for each review. It neither checks nor shuffles the rows.
"""

import sys
import tempfile
from pathlib import Path

import orjson
from benchmarks.peer_text import VOWPAL_WABBIT_OPTIONS, words
from isal import igzip
from vowpalwabbit import Workspace


def main(command: str, file: str, model: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        examples, answers, rows = Path(folder, "examples"), Path(folder, "answers"), []
        with igzip.open(file) as lines, examples.open("w", encoding="utf-8") as out:
            for row in map(orjson.loads, lines):
                out.write(f"{1 if row['label'] == 'positive' else -1} | {words(row['text'])}\n")
                rows.append((row["id"], row["label"]))
        if command == "train":
            Workspace(f"{VOWPAL_WABBIT_OPTIONS} --link logistic", d=str(examples), f=model).finish()
            return
        Workspace("--quiet --testonly", d=str(examples), i=model, p=str(answers)).finish()
        shares = list(map(float, answers.read_text().split()))
    labels = ["positive" if share > 0.5 else "negative" for share in shares]
    if command == "evaluate":
        right = sum(label == truth for label, (_, truth) in zip(labels, rows, strict=True))
        results = [{"examples": len(rows), "accuracy": right / len(rows)}]
    else:
        results = [
            {"id": id_, "label": label, "confidence": max(share, 1 - share)}
            for (id_, _), label, share in zip(rows, labels, shares, strict=True)
        ]
    sys.stdout.buffer.write(b"\n".join(map(orjson.dumps, results)) + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
