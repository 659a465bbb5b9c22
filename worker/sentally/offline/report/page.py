"""Renders the report as one web page, which runs no script and loads nothing."""

import html
from collections.abc import Sequence
from pathlib import Path
from string import Template

from sentally.offline.report.charts import learning_chart, reliability_chart
from sentally.offline.report.evaluation import EvaluationReport
from sentally.offline.report.words import top_words_table
from sentally.terminal import printable
from sentally_model import Model
from sentally_model.errors import UnknownWord
from sentally_model.evaluation.measures import Mistake
from sentally_model.evaluation.protocols import Point

_TEMPLATE = Path(__file__).with_name("page.html")
_SHOWN_CHARACTERS = 400


def page(report: EvaluationReport, curve: Sequence[Point]) -> str:
    evaluation, tables = report.evaluation, report.tables()
    measures, recipe = evaluation.measures, evaluation.model.recipe
    settings = {"preset": recipe.preset, **vars(recipe.options)}
    return Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        files=_text(", ".join(Path(summary.name).name or summary.name for summary in report.files)),
        method=_text(f"{report.method}: {measures.examples:,} examples"),
        headlines="".join(_headline(*each) for each in report.headlines()),
        curve=_curve(report, curve),
        reliability=reliability_chart(measures.calibration),
        labels=_table(tables["Labels"]),
        confusion=_table(tables["Confusion matrix"]),
        calibration=_table(tables["Calibration"]),
        words=_words(evaluation.model),
        mistakes="".join(map(_mistake, measures.mistakes)) or "<p>There were none.</p>",
        reading="\n".join(_text(line) for summary in report.files for line in summary.lines()),
        settings=_text(", ".join(f"{name} = {value}" for name, value in settings.items())),
    )


def _text(text: str) -> str:
    """Escapes text for HTML. Every string that a user could have written must pass through here."""
    return html.escape(printable(text))


def _headline(name: str, value: str, remark: str) -> str:
    return f'<div class="figure">{_text(name)}<b>{_text(value)}</b><small>{_text(remark)}</small></div>'


def _curve(report: EvaluationReport, curve: Sequence[Point]) -> str:
    if not curve:
        return "<p>There are too few examples to draw it.</p>"
    streamed = bool(report.evaluation.windows)
    what = (
        "on each window of the stream"
        if streamed
        else "on a held-out part of these files as it goes on to learn the rest"
    )
    chart = learning_chart(curve, report.evaluation.measures.majority_baseline, logarithmic=not streamed)
    return f"{chart}<small>The model's accuracy {what}. Dashed: the majority baseline.</small>"


def _table(rows: Sequence[Sequence[str]]) -> str:
    header = "".join(f"<th>{_text(cell)}</th>" for cell in rows[0])
    body = "".join("<tr>" + "".join(f"<td>{_text(cell)}</td>" for cell in row) + "</tr>" for row in rows[1:])
    return f'<div class="table"><table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table></div>'


def _words(model: Model) -> str:
    try:
        tables = [_table(top_words_table(label, words)) for label, words in model.words().items() if words]
    except UnknownWord:
        return "<p>This model keeps no spellings.</p>"
    return "".join(tables) or "<p>This model has learned no words.</p>"


def _mistake(mistake: Mistake) -> str:
    caption = f"Labelled {mistake.label}, predicted {mistake.predicted} at {mistake.confidence:.1%}"
    more = "…" if len(mistake.text) > _SHOWN_CHARACTERS else ""
    return f'<li><small>{_text(caption)}</small><p dir="auto">{_text(mistake.text[:_SHOWN_CHARACTERS])}{more}</p></li>'
