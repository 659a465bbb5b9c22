"""Times the library's `predict` and `learn` beside fastText and Vowpal Wabbit, from a list of strings in memory.

All start from the same raw texts. The peers only lower-case them, which is their fastest set-up and not their most
accurate. They give their raw answer, and Sentally gives calibrated probabilities. On batches this
large Sentally uses a second thread: run under `taskset -c 0` to compare one core with one.
"""

import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from benchmarks.peers import VOWPAL_WABBIT_OPTIONS
from benchmarks.rows import Bench, Measure, Row
from benchmarks.stream_peers import as_example, as_line

from sentally_model import Model

US = "Sentally"

Steps = list[tuple[str, str, str]]  # a text to learn, its label, and a text to predict


def predicting(bench: Bench) -> Iterator[Row]:
    texts, labels = _columns(bench, "imdb-train")
    short, long = _columns(bench, "rt")[0] * 5, _columns(bench, "imdb-test")[0]
    model = _learn(texts, labels)
    model.adapt(long)
    wabbit = _learn_vowpal_wabbit(texts, labels)
    fast_text = _learn_fast_text(bench, texts, labels)
    tools: dict[str, Callable[[list[str]], object]] = {
        US: lambda reviews: model.predict(reviews).labels,
        "fastText": partial(_predict_fast_text, fast_text),
        "Vowpal Wabbit": partial(_predict_vowpal_wabbit, wabbit),
    }
    for name, reviews in (("short", short), ("long", long)):
        jobs = {tool: partial(predict, reviews) for tool, predict in tools.items()}
        yield _compare(bench, f"Library `predict`, {name}", jobs, len(reviews))
        jobs = {tool: partial(_one_by_one, predict, reviews) for tool, predict in tools.items()}
        yield _compare(bench, f"Library `predict`, one {name} text at a time", jobs, len(reviews))
        jobs = {US: partial(model.explain, reviews), "`predict`": partial(model.predict, reviews)}
        yield _compare(bench, f"Library `explain`, {name}", jobs, len(reviews))


def learning(bench: Bench) -> Iterator[Row]:
    texts, labels = _columns(bench, "imdb-train")
    _learn(texts[:100], labels[:100])
    jobs = {
        US: partial(_learn, texts, labels),
        "fastText": partial(_learn_fast_text, bench, texts, labels),
        "Vowpal Wabbit": partial(_learn_vowpal_wabbit, texts, labels),
    }
    yield _compare(bench, "Library `learn`, long", jobs, len(texts))


def alternating(bench: Bench) -> Iterator[Row]:
    """Each tool starts empty, learns a short text, predicts the next, learns that, and so on."""
    examples = list(zip(*_columns(bench, "rt"), strict=True))
    random.Random(0).shuffle(examples)
    steps = [(text, label, following) for (text, label), (following, _) in pairwise(examples)]
    _alternate(steps[:100])
    for peer, alternate in (("River", _alternate_river), ("Vowpal Wabbit", _alternate_vowpal_wabbit)):
        jobs = {US: partial(_alternate, steps), peer: partial(alternate, steps)}
        yield _compare(bench, "Library: learn one short text, then predict one", jobs, len(steps))


ROWS: dict[str, Measure] = {"library-predict": predicting, "library-learn": learning, "library-online": alternating}


def _compare(bench: Bench, path: str, jobs: dict[str, Callable[[], object]], reviews: int) -> Row:
    def rate(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return reviews / (time.perf_counter() - start)

    rates = bench.medians({name: partial(rate, job) for name, job in jobs.items()})
    ours = rates.pop(US)
    return Row(path, ours, "/s", max(rates.items(), key=lambda peer: peer[1]))


def _one_by_one(predict: Callable[[list[str]], object], texts: list[str]) -> None:
    for text in texts:
        predict([text])


def _alternate(steps: Steps) -> list[object]:
    model, answers = Model(), []
    for text, label, following in steps:
        model.learn([text], [label])
        answers.append(model.predict([following]).labels)
    return answers


def _alternate_river(steps: Steps) -> list[object]:
    from river import feature_extraction, naive_bayes

    model, answers = feature_extraction.BagOfWords(ngram_range=(1, 2)) | naive_bayes.MultinomialNB(), []
    for text, label, following in steps:
        model.learn_one(text, label)
        answers.append(model.predict_one(following))
    return answers


def _alternate_vowpal_wabbit(steps: Steps) -> list[object]:
    workspace, answers = _learn_vowpal_wabbit([], []), []
    for text, label, following in steps:
        workspace.learn(f"{1 if label == 'positive' else -1} {as_example(text)}")
        answers.append(workspace.predict(as_example(following)))
    return answers


def _columns(bench: Bench, corpus: str) -> tuple[list[str], list[str]]:
    rows = bench.corpus(corpus)
    return [row["text"] for row in rows], [row["label"] for row in rows]


def _learn(texts: list[str], labels: list[str]) -> Model:
    model = Model()
    model.learn(texts, labels)
    return model


def _learn_vowpal_wabbit(texts: list[str], labels: list[str]) -> Any:
    from vowpalwabbit import Workspace

    workspace = Workspace(f"{VOWPAL_WABBIT_OPTIONS} --link logistic")
    for text, label in zip(texts, labels, strict=True):
        workspace.learn(f"{1 if label == 'positive' else -1} {as_example(text)}")
    return workspace


def _predict_vowpal_wabbit(workspace: Any, texts: list[str]) -> list[float]:
    return [workspace.predict(as_example(text)) for text in texts]


def _learn_fast_text(bench: Bench, texts: list[str], labels: list[str]) -> Any:
    """Trains in one pass, from a file, which is all that fastText can learn from."""
    import fasttext

    path = bench.folder / "library-fasttext.txt"
    lines = (f"__label__{label} {as_line(text)}\n" for text, label in zip(texts, labels, strict=True))
    path.write_text("".join(lines), encoding="utf-8")
    return fasttext.train_supervised(str(path), wordNgrams=2, epoch=1, lr=1.0, dim=10, thread=2, verbose=0)


def _predict_fast_text(model: Any, texts: list[str]) -> object:
    return model.predict(list(map(as_line, texts)))
