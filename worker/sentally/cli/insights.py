"""Defines `sentally insights`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentally.cli.aspect_options import AspectFlags, aspect_settings
from sentally.cli.file_options import check_output_path, with_file_options
from sentally.cli.options import BootstrapServers, Config, cluster_settings, since_option
from sentally.cli.output import Json, print_json
from sentally.offline.files.rows import BadFile, FileOptions

if TYPE_CHECKING:
    from sentally.offline.report.insights import InsightsReport

MAX_FIELDS = 5
USUAL_FIELD = "product_id"
USUAL_ASPECTS = "shop"

_UNIT_MINUTES = {"m": 1, "h": 60, "d": 24 * 60, "w": 7 * 24 * 60}


def _parse_period(written: str) -> int:
    if not (found := re.fullmatch(r"([1-9]\d{0,3})([mhdw])", written)):
        raise typer.BadParameter("write a length of time such as 12h, 7d or 4w")
    return int(found[1]) * _UNIT_MINUTES[found[2]] * 60_000


@with_file_options(labelled=False, timed=True)
def insights(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="A table or JSON; - for standard input. Without it, the topic."),
    ] = None,
    since: Annotated[int | None, since_option("Report on the reviews from then on.")] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD", help="Group by this field. Repeat it for more.", show_default=USUAL_FIELD),
    ] = None,
    period: Annotated[
        int | None,
        typer.Option(
            parser=_parse_period, metavar="LENGTH", help="The recent time that is tested for rises.", show_default="7d"
        ),
    ] = None,
    aspects: AspectFlags = None,
    model: Annotated[
        Path | None, typer.Option("--model", "-m", metavar="FILE", help="A trained model, for a file of reviews.")
    ] = None,
    json: Json = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with charts.")] = None,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
    *,
    file_options: FileOptions,
) -> None:
    """Show what people complain about, and what is rising, in a file or on the reviews topic."""
    fields = list(dict.fromkeys(by or ()))
    _check_choice(file, since, fields, model, bootstrap_servers, file_options)
    if report:
        check_output_path(report, [path for path in (file, model) if path], "--report")

    from sentally.offline.insights.analysis import LANGUAGE, Question, analyse
    from sentally.offline.insights.file_source import FileSource
    from sentally.offline.insights.periods import baseline_start
    from sentally.offline.report.insights import InsightsReport
    from sentally.terminal import printable, progress, stderr
    from sentally_model import Aspects, Model

    settings = cluster_settings(config, bootstrap_servers, aspect_settings(aspects))
    needed = [field for field in fields if field != LANGUAGE]  # which is detected, if the reviews do not give it
    question = Question(settings.aspects or Aspects([USUAL_ASPECTS]), since or 0, period, needed_fields=needed)
    if file:
        scorer = Model.load(model) if model else Model(settings.model)
        source = FileSource(file, file_options, needed, sorted({*(fields or [USUAL_FIELD])} - {*needed}), progress)
        stderr.print(printable(f"{source.name}: {source.layout}"))
        found = analyse(source.batches(), scorer, replace(question, adapt=True, edits_replace=False), progress)
        if not found.reviews and since is None:
            raise BadFile(f"{source.name} has no review with a text.")
        results = InsightsReport(source.name, found, source.skipped)
    else:
        from sentally.admin.topic_source import TopicSource

        topic = TopicSource(settings, fields or [USUAL_FIELD], file_options.time_column, progress)
        batches = topic.batches(baseline_start(question.since, period))
        found = analyse(batches, topic.model, replace(question, adapt=not topic.model.summary.mix), progress)
        results = InsightsReport(topic.name, found, topic.skipped)
    _show(results, json, report)


def _check_choice(
    file: Path | None,
    since: int | None,
    fields: list[str],
    model: Path | None,
    servers: str | None,
    options: FileOptions,
) -> None:
    if not file and since is None:
        raise typer.BadParameter("give a FILE, or --since 7d to read the reviews topic")
    if len(fields) > MAX_FIELDS:
        raise typer.BadParameter(f"there may be up to {MAX_FIELDS} fields", param_hint="--by")
    if file and servers:
        raise typer.BadParameter("it is for the topic, and not for a FILE", param_hint="--bootstrap-servers")
    if not file and model:
        raise typer.BadParameter("it goes with a FILE: the topic is read with the workers' model", param_hint="--model")
    if not file and options != FileOptions(time_column=options.time_column):
        raise typer.BadParameter("on the topic, the [reviews] settings say where the fields are")


def _show(results: "InsightsReport", json: bool, report: Path | None) -> None:
    from sentally.offline.report.insights_page import insights_page
    from sentally.offline.report.insights_text import print_insights
    from sentally.terminal import printable, stderr

    if json:
        print_json(results.to_json())
    else:
        print_insights(results)
    if report:
        report.write_text(insights_page(results), encoding="utf-8", errors="replace")
        stderr.print(printable(f"Wrote {report}."))
