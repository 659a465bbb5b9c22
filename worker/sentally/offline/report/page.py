"""Renders the results of `evaluate` as one web page."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sentally.offline.report.charts import learning_chart, reliability_chart
from sentally.offline.report.evaluation import EvaluationReport
from sentally.offline.report.markup import columns, document, figures, note, section, table, text
from sentally.offline.report.words import top_words_table
from sentally_model import Model
from sentally_model.errors import UnknownWord
from sentally_model.evaluation.measures import Mistake
from sentally_model.evaluation.protocols import Evaluation, Point

_SHOWN_CHARACTERS = 400
_RELIABILITY = "On the dashed line, predictions are right as often as they claim. Under it they are too sure."


def page(report: EvaluationReport, curve: Sequence[Point]) -> str:
    files = ", ".join(Path(summary.name).name or summary.name for summary in report.files)
    tables, recipe = report.tables(), report.recipe
    reading = "\n".join(text(line) for summary in report.files for line in summary.lines())
    settings = ", ".join(
        f"{name} = {value}" for name, value in {"preset": recipe.preset, **vars(recipe.options)}.items()
    )
    parts = [f"<h1>Sentally on {text(files)}</h1><p>{text(report.title)}</p>", figures(report.headlines())]
    if report.aspects:
        parts.append(section("Aspects", table(tables["Aspects"]), *map(note, report.notes())))
    if report.evaluation:
        parts += _label_sections(report.evaluation, tables, curve)
    parts.append(section("Files and settings", f"<pre>{reading}</pre><pre>{text(settings)}</pre>"))
    return document(f"Sentally: {files}", "".join(parts))


def _label_sections(
    evaluation: Evaluation, tables: dict[str, list[list[str]]], curve: Sequence[Point]
) -> Iterator[str]:
    measures = evaluation.measures
    numbers = f"<details><summary>The numbers</summary>{table(tables['Calibration'])}</details>"
    yield columns(
        section("Learning curve", _curve(evaluation, curve)),
        section("Reliability", reliability_chart(measures.calibration), note(_RELIABILITY), numbers),
    )
    yield columns(*(section(title, table(tables[title])) for title in ("Labels", "Confusion matrix")))
    yield section("Top words", columns(_words(evaluation.model)))
    mistakes = "".join(map(_mistake, measures.mistakes))
    yield section("Worst mistakes", f"<ol>{mistakes}</ol>" if mistakes else "<p>There were none.</p>")


def _curve(evaluation: Evaluation, curve: Sequence[Point]) -> str:
    if not curve:
        return "<p>There are too few examples to draw it.</p>"
    streamed = bool(evaluation.windows)
    what = (
        "on each window of the stream"
        if streamed
        else "on a held-out part of these files as it goes on to learn the rest"
    )
    chart = learning_chart(curve, evaluation.measures.majority_baseline, logarithmic=not streamed)
    return chart + note(f"The model's accuracy {what}. Dashed: the majority baseline.")


def _words(model: Model) -> str:
    try:
        tables = [table(top_words_table(label, words)) for label, words in model.words().items() if words]
    except UnknownWord:
        return "<p>This model keeps no spellings.</p>"
    return "".join(tables) or "<p>This model has learned no words.</p>"


def _mistake(mistake: Mistake) -> str:
    caption = f"Labelled {mistake.label}, predicted {mistake.predicted} at {mistake.confidence:.1%}"
    more = "…" if len(mistake.text) > _SHOWN_CHARACTERS else ""
    return f'<li>{note(caption)}<p dir="auto">{text(mistake.text[:_SHOWN_CHARACTERS])}{more}</p></li>'
