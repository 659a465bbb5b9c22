"""Holds the results of `evaluate`, and formats them as tables and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from sentally.offline.files.labelled import FileSummary
from sentally_model.evaluation.measures import Measures
from sentally_model.evaluation.protocols import Evaluation


@dataclass(frozen=True)
class EvaluationReport:
    method: str
    files: list[FileSummary]
    evaluation: Evaluation

    def headlines(self) -> list[tuple[str, str, str]]:
        """Returns the main figures, each as a name, a value and a remark."""
        measures, folds, dev = self.evaluation.measures, self.evaluation.fold_accuracies, self.evaluation.dev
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

    def tables(self) -> dict[str, list[list[str]]]:
        """Returns the tables by title, each with its header as the first row."""
        measures = self.evaluation.measures
        labels = [
            [label, f"{each.precision:.1%}", f"{each.recall:.1%}", f"{each.f1:.1%}", f"{each.examples:,}"]
            for label, each in measures.per_label.items()
        ]
        confusion = [
            [label, *(f"{count:,}" for count in row)]
            for label, row in zip(measures.labels, measures.confusion, strict=True)
        ]
        bins = [
            [
                f"{each.low:.0%} to {each.high:.0%}",
                f"{each.examples:,}",
                f"{each.confidence:.1%}",
                f"{each.accuracy:.1%}",
            ]
            for each in measures.calibration
        ]
        return {
            "Labels": [["Label", "Precision", "Recall", "F1", "Examples"], *labels],
            "Confusion matrix": [["True \\ predicted", *measures.labels], *confusion],
            "Calibration": [["Confidence", "Examples", "Mean confidence", "Accuracy"], *bins],
        }

    def to_json(self) -> dict[str, Any]:
        """Returns the report as `--json` prints it.

        Shares are fractions. The confusion matrix is keyed by the true label, then by the predicted one.
        """
        evaluation = self.evaluation
        optional = {
            "fold_accuracies": evaluation.fold_accuracies,
            "dev": evaluation.dev and _measures_json(evaluation.dev),
            "windows": [point._asdict() for point in evaluation.windows],
        }
        return {
            "method": _valid_unicode(self.method),
            **_measures_json(evaluation.measures),
            **{key: value for key, value in optional.items() if value},
            "files": [_file_json(summary) for summary in self.files],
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
    return {"name": _valid_unicode(summary.name), "used": summary.used.total(), "skipped": skipped, "mapping": mapping}


def _valid_unicode(path: str) -> str:
    """Replaces the bytes of a file's name that are not Unicode, as JSON requires."""
    return path.encode(errors="replace").decode()
