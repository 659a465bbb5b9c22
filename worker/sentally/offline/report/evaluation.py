"""Holds the results of `evaluate`, and formats them as tables and as JSON."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from sentally.offline.aspect_evaluation import AspectEvaluation, listed
from sentally.offline.files.labelled import FileSummary
from sentally.offline.files.values import valid_unicode
from sentally_model import Recipe
from sentally_model.evaluation.measures import LabelMeasures, Measures
from sentally_model.evaluation.protocols import Evaluation

Table = list[list[str]]
"""Has its header as the first row."""


@dataclass(frozen=True)
class EvaluationReport:
    """Has an `evaluation` if the files have review labels, and `aspects` if those were scored. It has at least one."""

    method: str
    files: list[FileSummary]
    recipe: Recipe
    evaluation: Evaluation | None
    aspects: AspectEvaluation | None

    @property
    def title(self) -> str:
        counts = [
            *([f"{self.evaluation.measures.examples:,} examples"] if self.evaluation else []),
            *([f"{self.aspects.measures.reviews:,} reviews with aspects"] if self.aspects else []),
        ]
        return f"{self.method}: {', '.join(counts)}"

    def headlines(self) -> list[tuple[str, str, str]]:
        """Returns the main figures, each as a name, a value and a remark."""
        headlines = _label_headlines(self.evaluation) if self.evaluation else []
        if self.aspects:
            pairs = self.aspects.measures.overall
            headlines.append(("Aspect F1", f"{pairs.f1:.1%}", f"over {pairs.examples:,} (aspect, label) pairs"))
        return headlines

    def tables(self) -> dict[str, Table]:
        """Returns the tables by title."""
        tables = _label_tables(self.evaluation.measures) if self.evaluation else {}
        if self.aspects:
            rows = [*self.aspects.measures.per_aspect.items(), ("All", self.aspects.measures.overall)]
            tables["Aspects"] = _precision_table("Aspect", rows)
        return tables

    def notes(self) -> list[str]:
        """Returns what was not judged among the aspects."""
        if not (aspects := self.aspects):
            return []
        labels, ruled_out = listed(list(aspects.left_out)), listed(sorted(aspects.measures.ruled_out))
        notes = {
            f"The files have other aspects, which were not asked for: {listed(aspects.unscored)}.": aspects.unscored,
            f"Pairs left out, as the model lacks their label: {aspects.left_out.total():,} ({labels}).": labels,
            f"The files call no aspect {ruled_out}, so the model's best other label counts.": ruled_out,
            f"Rows left out, as their aspects are no JSON object: {aspects.unreadable:,}.": aspects.unreadable,
        }
        return [note for note, applies in notes.items() if applies]

    def to_json(self) -> dict[str, Any]:
        """Returns the report as `--json` prints it.

        Shares are fractions. The confusion matrix is keyed by the true label, then by the predicted one.
        """
        return {
            "method": valid_unicode(self.method),
            **(_evaluation_json(self.evaluation) if self.evaluation else {}),
            **({"aspects": _aspects_json(self.aspects)} if self.aspects else {}),
            "files": [_file_json(summary) for summary in self.files],
        }


def _label_headlines(evaluation: Evaluation) -> list[tuple[str, str, str]]:
    measures, folds, dev = evaluation.measures, evaluation.fold_accuracies, evaluation.dev
    spread = f"; folds from {min(folds):.1%} to {max(folds):.1%}" if folds else ""
    unlabelled = int(measures.unlabelled.sum())
    no_label = ("No label", f"{unlabelled:,}", "texts without evidence, which count as wrong")
    return [
        ("Accuracy", f"{measures.accuracy:.1%}", f"±{measures.margin * 100:.1f} points at 95% confidence{spread}"),
        *([("Dev accuracy", f"{dev.accuracy:.1%}", f"on {dev.examples:,} other examples")] if dev else []),
        *([no_label] if unlabelled else []),
        ("Majority baseline", f"{measures.majority_baseline:.1%}", f"always answering {measures.majority_label}"),
        ("Macro F1", f"{measures.macro_f1:.1%}", "the mean over the labels"),
        ("Calibration error", f"{measures.ece:.3f}", "the mean gap between confidence and accuracy (ECE)"),
    ]


def _label_tables(measures: Measures) -> dict[str, Table]:
    confusion = [
        [label, *(f"{count:,}" for count in row)]
        for label, row in zip(measures.labels, measures.confusion, strict=True)
    ]
    bins = [
        [f"{each.low:.0%} to {each.high:.0%}", f"{each.examples:,}", f"{each.confidence:.1%}", f"{each.accuracy:.1%}"]
        for each in measures.calibration
    ]
    return {
        "Labels": _precision_table("Label", measures.per_label.items()),
        "Confusion matrix": [["True \\ predicted", *measures.labels], *confusion],
        "Calibration": [["Confidence", "Examples", "Mean confidence", "Accuracy"], *bins],
    }


def _precision_table(kind: str, rows: Iterable[tuple[str, LabelMeasures]]) -> Table:
    cells = ([name, f"{it.precision:.1%}", f"{it.recall:.1%}", f"{it.f1:.1%}", f"{it.examples:,}"] for name, it in rows)
    return [[kind, "Precision", "Recall", "F1", "Examples"], *cells]


def _evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    optional = {
        "fold_accuracies": evaluation.fold_accuracies,
        "dev": evaluation.dev and _measures_json(evaluation.dev),
        "windows": [point._asdict() for point in evaluation.windows],
    }
    return _measures_json(evaluation.measures) | {key: value for key, value in optional.items() if value}


def _aspects_json(aspects: AspectEvaluation) -> dict[str, Any]:
    return {
        **asdict(aspects.measures.overall),
        "reviews": aspects.measures.reviews,
        "by_aspect": {name: asdict(each) for name, each in aspects.measures.per_aspect.items()},
        "left_out": dict(aspects.left_out),
    }


def _measures_json(measures: Measures) -> dict[str, Any]:
    rows = zip(measures.labels, measures.confusion.tolist(), strict=True)
    return {
        "examples": measures.examples,
        "accuracy": measures.accuracy,
        "accuracy_margin": measures.margin,
        "majority_baseline": measures.majority_baseline,
        "no_label": int(measures.unlabelled.sum()),
        "macro_f1": measures.macro_f1,
        "ece": measures.ece,
        "log_loss": measures.log_loss,
        "labels": {label: asdict(each) for label, each in measures.per_label.items()},
        "confusion": {label: dict(zip(measures.labels, row, strict=True)) for label, row in rows},
        "calibration": [asdict(each) for each in measures.calibration],
    }


def _file_json(summary: FileSummary) -> dict[str, Any]:
    skipped, mapping = dict(summary.skipped), summary.mapping
    return {"name": valid_unicode(summary.name), "used": summary.rows_used, "skipped": skipped, "mapping": mapping}
