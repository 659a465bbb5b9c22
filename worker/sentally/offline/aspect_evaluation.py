"""Tests a model on the aspects of labelled files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sentally.offline.files.aspect_labels import AspectLabels
from sentally.offline.files.rows import BadFile
from sentally_model import Aspects, Model, Recipe
from sentally_model.evaluation.aspects import AspectMeasures, Truth
from sentally_model.text.texts import plan_blocks

_MAX_NAMES_SHOWN = 30


class AspectEvaluation:
    """Holds the files' true aspects by text, and measures each row once, by the first model that is tested on it."""

    def __init__(self, aspects: Aspects, files: Sequence[AspectLabels], recipe: Recipe) -> None:
        """Raises BadFile if the files judge none of the aspects."""
        self._aspects = aspects
        self._untested: dict[str, list[Truth]] = defaultdict(list)
        self.left_out = Counter[str]()
        """The number of pairs that are not judged, by the label that the model lacks."""
        for file in files:
            for text, truth in file.truths(recipe.labels, self.left_out):
                self._untested[text].append(truth)
        self.unreadable = sum(file.unreadable for file in files)
        scored = [name for name in aspects.names if any(name in file.scored for file in files)]
        self.unscored = [name for name in names_in(files) if name not in scored]
        if not scored:
            raise BadFile(
                f"The files judge none of the aspects {listed(aspects.names)}. Their rows need an object such as "
                f'"aspects": {{"{aspects.names[0]}": "negative"}}, and have {listed(self.unscored) or "none"}.'
            )
        used = {label for truths in self._untested.values() for truth in truths for label in truth.values()}
        neutral = {label for label, side in zip(recipe.labels, recipe.sides, strict=True) if not side}
        self.measures = AspectMeasures(scored, ruled_out=neutral - used)

    @property
    def texts(self) -> list[str]:
        """Returns the texts that are still to be tested."""
        return list(self._untested)

    def test(self, model: Model, texts: Iterable[str]) -> None:
        rows = [(text, truth) for text in texts for truth in self._untested.pop(text, ())]
        for part in plan_blocks([text for text, _ in rows]):
            some, truths = zip(*rows[part], strict=True)
            if found := model.predict(some, self._aspects).aspects:
                self.measures.add(truths, found)


def names_in(files: Sequence[AspectLabels]) -> list[str]:
    return list(dict.fromkeys(name for file in files for name in file.names))


def listed(names: Sequence[str]) -> str:
    return ", ".join(name[:60] for name in names[:_MAX_NAMES_SHOWN]) + ", …" * (len(names) > _MAX_NAMES_SHOWN)
