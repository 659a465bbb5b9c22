"""Prints the table of sentiment by aspect with no labels, as F1 over (aspect, label) pairs.

python -m benchmarks.aspects --data CORPORA

Sentally is measured through its command.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accuracy import CORPORA, run_sentally
from benchmarks.rows import Bench

PHONE_WORDS = {
    "logistics": "delivery,shipping,arrive,received",
    "battery/longevity": "battery,charge,backup,charger",
    "price": "price,cheap,expensive,money",
    "camera": "camera,photo,picture,video",
    "screen": "screen,display,touch,brightness",
    "product packaging": "packaging,package,box,packed",
}
DINING, PHONES = ["dining"], [f"{name}={words}" for name, words in PHONE_WORDS.items()]


def cases(bench: Bench) -> Iterator[tuple[str, list[dict], list[str]]]:
    dining, phones = bench.corpus("dining-dev"), bench.corpus("phone-aspects")
    praise, blame = ([row for row in dining if row["label"] == label] for label in ("positive", "negative"))
    yield "`dining-dev`, the built-in set", dining, DINING
    yield "The same, 85% positive", praise + blame[: round(len(praise) * 15 / 85)], DINING
    yield "`phone-aspects`, six aspects of four words", phones, PHONES
    yield "Its second half, which chose nothing", phones[len(phones) // 2 :], PHONES


def measure(file: Path, aspects: list[str], *options: str) -> dict:
    flags = [f"--aspects={each}" for each in aspects]
    return json.loads(run_sentally("evaluate", file, "--untrained", "--json", *flags, *options))["aspects"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=CORPORA, help="the folder of corpora")
    print("| Corpus | Pairs | Precision | Recall | F1 | F1 with `--adapt` |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "reviews.jsonl")
        for title, rows, aspects in cases(Bench(parser.parse_args().data, Path(folder), rounds=1)):
            file.write_text("".join(json.dumps(row) + "\n" for row in rows))
            plain, adapted = measure(file, aspects), measure(file, aspects, "--adapt")
            shares = plain["precision"], plain["recall"], plain["f1"], adapted["f1"]
            print(f"| {title} | {plain['examples']:,} | {' | '.join(f'{share * 100:.1f}' for share in shares)} |")


if __name__ == "__main__":
    main()
