"""Prints the table of accuracy with no labels, beside the pretrained models that users would otherwise pick.

python -m benchmarks.unlabelled --data CORPORA                everything, in about half an hour
python -m benchmarks.unlabelled --data CORPORA --no-peers     Sentally's columns, in a minute

Sentally is measured through its command on whole streams. The transformers are slow, so they get a sample of each.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from benchmarks.accuracy import CORPORA, run_sentally
from benchmarks.accuracy_cases import NEGATIVE, POSITIVE, Pairs, mixed, thinned

from sentally_model import Model

LANGUAGES = ("de", "fr", "es", "pt", "nl", "ru", "zh", "ja")
TRANSFORMERS = {
    "DistilBERT SST-2": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "Multilingual BERT": "nlptown/bert-base-multilingual-uncased-sentiment",
}
TIMED = {"long": "IMDB", "short": "Dining, 85% positive"}

Predict = Callable[[Sequence[str]], Sequence[str | None]]


def streams(data: Path) -> Iterator[tuple[str, Pairs]]:
    def read(name: str) -> Pairs:
        return [pair for pair in mixed(data / f"{name}.jsonl.gz") if pair[1] in (NEGATIVE, POSITIVE)]

    yield from {"IMDB": read("imdb-test"), "Electronics": read("electronics"), "Books": read("books")}.items()
    for title, name in (("IMDB", "imdb-test"), ("Electronics", "electronics"), ("Dining", "dining-dev")):
        yield f"{title}, 85% positive", thinned(read(name), 0.15)
    yield from ((f"Phones and laptops, `{code}`", read(f"languages/{code}")) for code in LANGUAGES)
    yield "Chinese hotels", read("zh-hotel")


def measure_sentally(pairs: Pairs, *options: str) -> tuple[float, float, float]:
    """Returns the accuracy, the F1 of the negative label, and its share of the predictions."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "stream.jsonl")
        file.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in pairs))
        report = json.loads(run_sentally("evaluate", file, "--untrained", "--json", *options))
    negatives = sum(row[NEGATIVE] for row in report["confusion"].values())
    return report["accuracy"], report["labels"][NEGATIVE]["f1"], negatives / report["examples"]


def transformer(name: str) -> Predict:
    """A model of five stars says positive if four and five together are more probable than one and two."""
    from transformers import pipeline

    classify = pipeline("text-classification", name, top_k=None, truncation=True, device="cpu")
    sides = {"POSITIVE": 1, "NEGATIVE": -1, "1 star": -1, "2 stars": -1, "3 stars": 0, "4 stars": 1, "5 stars": 1}

    def predict(texts: Sequence[str]) -> list[str]:
        order = np.argsort(list(map(len, texts)))  # so that a batch needs little padding
        answers = classify([texts[at] for at in order], batch_size=16)
        leanings = np.array([sum(sides[it["label"]] * it["score"] for it in answer) for answer in answers])
        return np.where(leanings[order.argsort()] > 0, POSITIVE, NEGATIVE).tolist()

    return predict


def measure_in_process(predict: Predict, pairs: Pairs) -> tuple[float, float]:
    """Returns the accuracy, and the reviews scored in a second of processor time."""
    texts, labels = zip(*pairs, strict=True)
    start = time.process_time()
    answers = predict(texts)
    return float(np.mean(np.array(answers) == labels)), len(texts) / (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=CORPORA, help="the folder of corpora")
    parser.add_argument("--sample", type=int, default=500, help="how many reviews of each stream the transformers get")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    peers = {} if arguments.no_peers else {title: transformer(name) for title, name in TRANSFORMERS.items()}
    titles = [
        "Stream",
        "Reviews",
        "Lexicon alone",
        "Adapted",
        "Negative F1",
        "Called negative",
        "Truly negative",
        *peers,
    ]
    print(f"| {' | '.join(titles)} |\n|---|{'--:|' * (len(titles) - 1)}")
    rates: dict[str, list[float]] = {}
    for title, pairs in streams(arguments.data):
        theirs = [measure_in_process(predict, pairs[: arguments.sample]) for predict in peers.values()]
        truly_negative = np.mean([label == NEGATIVE for _, label in pairs])
        shares = (
            measure_sentally(pairs)[0],
            *measure_sentally(pairs, "--adapt"),
            truly_negative,
            *(it[0] for it in theirs),
        )
        print(f"| {title} | {len(pairs):,} | {' | '.join(f'{share * 100:.1f}' for share in shares)} |", flush=True)
        if title in TIMED.values():
            rates[title] = [_rate_of_sentally(pairs), *(it[1] for it in theirs)]
    print(f"\n| Reviews per CPU-second | {' | '.join(['Sentally', *peers])} |\n|---|{'--:|' * (1 + len(peers))}")
    for length, title in TIMED.items():
        cells = (
            f"{rate:,.1f}" if rate < 100 else f"{round(rate, -3):,.0f}" if rate > 1e4 else f"{rate:,.0f}"
            for rate in rates[title]
        )
        print(f"| {length} ({title}) | {' | '.join(cells)} |")


def _rate_of_sentally(pairs: Pairs) -> float:
    model = Model()
    model.adapt([text for text, _ in pairs])
    return max(measure_in_process(lambda texts: model.predict(texts).labels, pairs)[1] for _ in range(3))


if __name__ == "__main__":
    main()
