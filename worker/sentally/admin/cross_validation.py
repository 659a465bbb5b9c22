"""Judges each label by a model that has not learned it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sentally.labellog.counting import RecordsByLabeler, newest_live
from sentally.labellog.records import LabelRecord
from sentally_model import Model, Recipe

REVIEW_FOLDS = 10
LABELER_FOLDS = 20  # beyond this many, labelers share a fold
MIN_LABELS_TO_DISTRUST = 20
DISTRUSTED_SHARE_OF_CHANCE = 0.7


class Judgement(NamedTuple):
    label: LabelRecord
    predicted: str
    probability: float  # of the label that was given


class CrossValidation:
    """Holds a model of these live labels, from which any reviews can be left out, since its counts subtract exactly.

    The model has no stream summary, through which a label could still vouch for itself. Nor does it learn from a
    labeler who agrees with the lexicon far less than chance would, or their labels would make honest ones look wrong.
    """

    def __init__(self, labels: Iterable[LabelRecord], recipe: Recipe) -> None:
        self._labels = [label for label in labels if label.label in recipe.labels]
        self._model = Model(recipe, spellings=False)
        distrusted = self._distrusted()
        trusted: defaultdict[str, RecordsByLabeler] = defaultdict(dict)
        for label in self._labels:
            if label.labeler not in distrusted:
                trusted[label.id][label.labeler] = label
        self._learned = {label.id: label for label in map(newest_live, trusted.values()) if label}
        self._count(self._model.add, list(self._learned.values()))

    def by_labeler(self) -> list[Judgement]:
        """Judges each label without any review that its labeler has labelled. Texts without evidence are left out."""
        ranked = Counter(label.labeler for label in self._labels).most_common()
        folds = {labeler: rank % LABELER_FOLDS for rank, (labeler, _) in enumerate(ranked)}
        return self._in_folds(lambda label: folds[label.labeler])

    def by_review(self) -> list[Judgement]:
        """Judges each label without a tenth of the reviews, among which are all with its text."""
        folds: dict[str | None, int] = {}
        return self._in_folds(lambda label: folds.setdefault(label.text, len(folds) % REVIEW_FOLDS))

    def _in_folds(self, fold_of: Callable[[LabelRecord], int]) -> list[Judgement]:
        folds: defaultdict[int, list[LabelRecord]] = defaultdict(list)
        for label in self._labels:
            folds[fold_of(label)].append(label)
        judgements = []
        for fold in folds.values():
            held_out = [self._learned[review] for review in {label.id for label in fold} & self._learned.keys()]
            self._count(self._model.remove, held_out)
            self._model.refresh()
            judgements += self._judge(fold)
            self._count(self._model.add, held_out)
        return judgements

    def _distrusted(self) -> set[str]:
        judgements = self._judge(self._labels)
        judged = Counter(it.label.labeler for it in judgements)
        agreed = Counter(it.label.labeler for it in judgements if it.predicted == it.label.label)
        least = DISTRUSTED_SHARE_OF_CHANCE / len(self._model.recipe.labels)
        return {
            name for name, count in judged.items() if count >= MIN_LABELS_TO_DISTRUST and agreed[name] < least * count
        }

    def _judge(self, labels: Sequence[LabelRecord]) -> list[Judgement]:
        predictions, names = self._model.predict([label.text or "" for label in labels]), self._model.recipe.labels
        rows = zip(labels, predictions.labels, predictions.probabilities.tolist(), strict=True)
        return [Judgement(it, predicted, row[names.index(it.label)]) for it, predicted, row in rows if predicted]

    @staticmethod
    def _count(change: Callable[..., None], labels: Sequence[LabelRecord]) -> None:
        change([it.text for it in labels], [it.label for it in labels], [it.missed for it in labels])
