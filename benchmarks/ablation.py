"""Prints what each hyperparameter is worth: the change in accuracy when its mechanism is switched off.

python -m benchmarks.ablation --data CORPORA                  every mechanism
python -m benchmarks.ablation margin=1.5 "slope=2,emphasis=1"   other values

It reads training data only. IMDB's training split is cut in two, and the other corpora are cross-validated.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from benchmarks.accuracy import CORPORA
from benchmarks.accuracy_cases import NEGATIVE, POSITIVE, Pairs, mixed, thinned

from sentally_model import Model
from sentally_model.hyperparameters import Hyperparameters

SWITCHED_OFF = (
    "emphasis=1",
    "hedged_emphasis=1",
    "pseudo_counts=0",
    "lexicon_weight=0",
    "lexicon_decay=0",
    "negated_valence=1",
    "negative_valence=1",
    "ngram_weight=1",
    "smoothing=1",
    "margin=0",
    "miss_lead=1e9",
    "mature_examples=1e-9",
    "lone_examples=1e9",
    "stream_alpha=0.01",
    "stream_weight=0",
    "outweighing_labels=1e9",
    "mix_error=0",
)
FOLDED = ("rt", "cr", "sst2-train", "electronics", "books")  # three short and two long
FOLDS = 3


class Cases:
    """Measures one set of hyperparameters."""

    def __init__(self, data: Path, hyper: Hyperparameters) -> None:
        self._hyper, imdb = hyper, mixed(data / "imdb-train.jsonl.gz")
        self._taught, self._tested = imdb[:17_000], imdb[17_000:]
        self._others = [mixed(data / f"{name}.jsonl.gz") for name in FOLDED]

    def columns(self) -> dict[str, Callable[[], float]]:
        taught, tested = self._taught, self._tested
        negatives = [pair for pair in taught[2000:] if pair[1] == NEGATIVE]
        return {
            "No labels": lambda: np.mean([_accuracy(self._model(), pairs) for pairs in [tested, *self._others]]),
            "100": lambda: np.mean([_accuracy(self._model(taught[at::170]), tested[at::4]) for at in range(4)]),
            "17,000": lambda: _accuracy(self._model(taught), tested),
            "Short folds": lambda: np.mean([self._fold(it, fold) for it in self._others[:3] for fold in range(FOLDS)]),
            "Long folds": lambda: np.mean([self._fold(it, fold) for it in self._others[3:] for fold in range(FOLDS)]),
            "20 negative": lambda: _accuracy(self._model(negatives[:20]), tested),
            "One-sided": lambda: _accuracy(self._model(taught[:2000] + negatives), tested),
            "Mistakes": self._own_mistakes,
            "Adapted": lambda: np.mean([self._adapted(pairs) for pairs in [tested, *self._others]]),
            "Least gain": lambda: min(self._gain(it[:n], it[n:]) for it in self._others for n in (300, len(it) // 2)),
        }

    def _model(self, pairs: Pairs | None = None) -> Model:
        model = Model(labels=(NEGATIVE, POSITIVE), spellings=False, hyperparameters=self._hyper)
        if pairs:
            model.teach(*zip(*pairs, strict=True))
            model.refresh()
        return model

    def _fold(self, pairs: Pairs, fold: int) -> float:
        model = self._model()
        model.learn(*zip(*(pair for at, pair in enumerate(pairs) if at % FOLDS != fold), strict=True))
        return _accuracy(model, pairs[fold::FOLDS])

    def _own_mistakes(self) -> float:
        """Returns the mean over the second half of the run, since single points of it swing widely."""
        model, accuracies = self._model(), []
        for seen, (text, label) in enumerate(self._taught):
            if model.predict([text]).labels != [label]:
                model.teach([text], [label])
            if seen > 8000 and seen % 1000 == 0:
                accuracies.append(_accuracy(model, self._tested[seen // 1000 % 3 :: 3]))
        return float(np.mean(accuracies))

    def _adapted(self, tested: Pairs) -> float:
        """Returns the mean over a balanced stream and one that is 85% positive."""
        model, accuracies = self._model(), []
        for stream in (thinned(tested, 0.5), thinned(tested, 0.15)):
            model.adapt([text for text, _ in stream])
            accuracies.append(_accuracy(model, stream))
        return float(np.mean(accuracies))

    def _gain(self, taught: Pairs, tested: Pairs) -> float:
        """Returns what adapting gains on a balanced stream, where it has the least to offer."""
        model, stream = self._model(taught), thinned(tested, 0.5)
        before = _accuracy(model, stream)
        model.adapt([text for text, _ in stream])
        return _accuracy(model, stream) - before


def _accuracy(model: Model, pairs: Pairs) -> float:
    texts, labels = zip(*pairs, strict=True)
    return float(np.mean(np.array(model.predict(texts).labels) == labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=CORPORA, help="the folder of corpora")
    parser.add_argument("changes", nargs="*", default=SWITCHED_OFF, metavar="NAME=VALUE,…")
    arguments = parser.parse_args()
    columns = Cases(arguments.data, Hyperparameters()).columns()
    default = np.array([measure() for measure in columns.values()]) * 100
    print(f"| Change | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    print(f"| none | {' | '.join(f'{value:.1f}' for value in default)} |")
    for change in arguments.changes:
        values = {name: float(value) for name, value in (pair.split("=") for pair in change.split(","))}
        changed = np.array(
            [measure() for measure in Cases(arguments.data, Hyperparameters(**values)).columns().values()]
        )
        cells = (f"{gain:+.1f}" if abs(gain) >= 0.05 else "" for gain in changed * 100 - default)
        print(f"| `{change}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
