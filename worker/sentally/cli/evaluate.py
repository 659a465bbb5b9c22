"""Defines `sentally evaluate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentally.cli.aspect_options import AspectFlags, aspect_settings
from sentally.cli.file_options import Files, Seed, check_output_path, open_labelled, parse_split, with_file_options
from sentally.cli.model_options import FairSample, ModelOptions, RecipeTemplate, describe_mix, with_model_options
from sentally.cli.output import Json, print_json
from sentally.offline.files.rows import BadFile, FileOptions

if TYPE_CHECKING:
    from sentally.offline.aspect_evaluation import AspectEvaluation
    from sentally.offline.files.labelled import LabelledFiles
    from sentally.offline.report.evaluation import EvaluationReport
    from sentally_model import Aspects, Model
    from sentally_model.evaluation.protocols import Evaluation, Observer

MAX_FOLDS = 100
_PANEL = "What to test"


@with_file_options()
@with_model_options
def evaluate(
    files: Files,
    model: Annotated[
        Path | None, typer.Option("--model", "-m", metavar="FILE", help="A trained model.", rich_help_panel=_PANEL)
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(min=2, max=MAX_FOLDS, metavar="K", help="Stratified cross-validation.", rich_help_panel=_PANEL),
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="80/10/10", help="Train, dev and test parts.", rich_help_panel=_PANEL)
    ] = None,
    stream: Annotated[
        bool,
        typer.Option("--stream", help="Test each row, then learn it; may start from --model.", rich_help_panel=_PANEL),
    ] = False,
    untrained: Annotated[bool, typer.Option("--untrained", help="The lexicon alone.", rich_help_panel=_PANEL)] = False,
    keep_order: Annotated[bool, typer.Option("--keep-order", help="With --stream: do not shuffle the rows.")] = False,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="First adapt to the tested texts, blind to their labels, as a worker does.")
    ] = False,
    aspects: AspectFlags = None,
    fair_sample: FairSample = None,
    seed: Seed = 0,
    json: Json = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with charts.")] = None,
    *,
    model_options: ModelOptions,
    file_options: FileOptions,
) -> None:
    """Measure accuracy and calibration on labelled files, and the F1 of their aspects."""
    _check_choice(model, folds, split, stream, untrained, keep_order, model_options)
    if fair_sample is not None and not (folds or split):
        raise typer.BadParameter("it only applies to --folds and --split", param_hint="--fair-sample")
    shares = parse_split(split) if split else None
    protocol = _Protocol(model, folds, shares, stream, fair_sample is not False, adapt, None if keep_order else seed)
    if report:
        check_output_path(report, [*files, model] if model else files, "--report")

    from sentally.offline.report.evaluation import EvaluationReport
    from sentally.settings import load_settings
    from sentally_model import Model

    wanted = load_settings(model_options.config, aspect_settings(aspects)).aspects
    loaded = Model.load(model) if model else None
    template = RecipeTemplate(loaded.recipe, loaded.recipe.labels) if loaded else model_options.load()
    with open_labelled(files, file_options, template.fixed_labels, protocol.seed, aspects=wanted.names) as data:
        start = loaded or Model(template.recipe(data.labels) if len(data) else template.settings)
        by_aspect = _aspect_evaluation(wanted, data, start, is_asked_for=bool(aspects))
        if (folds or split) and len(data):
            describe_mix(data, start.recipe.preset, fair_sample)
        evaluation = protocol.run(start, data, by_aspect)
        results = EvaluationReport(protocol.describe(), data.summaries, start.recipe, evaluation, by_aspect)
        _print(results, json)
        if report:
            _write_page(report, results, start, data, protocol.fair_sample)


def _aspect_evaluation(
    wanted: "Aspects", data: "LabelledFiles", start: "Model", is_asked_for: bool
) -> "AspectEvaluation | None":
    """Aspects that come from the settings are scored if the files have them, and are no reason to refuse others."""
    from sentally.offline.aspect_evaluation import AspectEvaluation, listed, names_in
    from sentally.terminal import printable, stderr

    if is_asked_for or any(file.scored for file in data.aspect_labels):
        return AspectEvaluation(wanted, data.aspect_labels, start.recipe)
    names = listed(names_in(data.aspect_labels))
    hint = f"The files have aspects ({names}). To score them, give --aspects a built-in set, or NAME=WORD,WORD."
    if not len(data):
        raise BadFile(hint if names else "The files have no label column, and their aspects name none.")
    if names:
        stderr.print(printable(hint))
    return None


def _check_choice(
    model: Path | None,
    folds: int | None,
    split: str | None,
    stream: bool,
    untrained: bool,
    keep_order: bool,
    model_options: ModelOptions,
) -> None:
    if sum(map(bool, (model or stream, folds, split, untrained))) != 1:
        raise typer.BadParameter("choose one of --model FILE, --folds K, --split 80/10/10, --stream and --untrained")
    if keep_order and not stream:
        raise typer.BadParameter("it only applies to --stream", param_hint="--keep-order")
    if model and model_options.flags:
        flag = "--" + next(iter(model_options.flags)).replace("_", "-")
        raise typer.BadParameter("a model file has its own settings; train again to change them", param_hint=flag)


@dataclass(frozen=True)
class _Protocol:
    model: Path | None
    folds: int | None
    shares: tuple[int, int, int] | None
    stream: bool
    fair_sample: bool
    adapt: bool
    seed: int | None

    def describe(self) -> str:
        order = "in the files' order" if self.seed is None else f"seed {self.seed}"
        order += "" if self.fair_sample else ", not as a fair sample"
        adapted = ", adapted to the tested texts" if self.adapt else ""
        if self.folds:
            return f"{self.folds} stratified folds, {order}{adapted}"
        if self.shares:
            return f"The test part of a stratified {'/'.join(map(str, self.shares))} split, {order}{adapted}"
        if self.stream:
            return f"Test, then learn, from {self.model or 'no labels'}, {order}{adapted}"
        return f"The model {self.model}{adapted}" if self.model else f"No labels{adapted or ', the lexicon alone'}"

    def run(self, start: "Model", data: "LabelledFiles", aspects: "AspectEvaluation | None") -> "Evaluation | None":
        """Returns the evaluation of the review labels, if there are any, and fills in that of the aspects.

        Only a stream teaches `start`, and it may have adapted.
        """
        learns = self.folds or self.shares or self.stream
        if learns and not len(data):
            raise BadFile("The files have aspects but no review labels to learn from. Use --untrained or --model.")
        evaluation = self._run_on_labels(start, data, aspects.test if aspects else None) if len(data) else None
        if aspects and not learns:  # rows without a usable review label count too
            if self.adapt and not evaluation:
                start.adapt(aspects.texts)
            aspects.test(start, aspects.texts)
        return evaluation

    def _run_on_labels(self, start: "Model", data: "LabelledFiles", observe: "Observer | None") -> "Evaluation":
        from sentally.terminal import progress
        from sentally_model.evaluation import protocols
        from sentally_model.evaluation.examples import watched

        if self.folds and self.folds > len(data):
            raise BadFile(f"{len(data):,} examples are too few for {self.folds} folds.")
        passes = 2 * self.folds if self.folds else sum(map(bool, self.shares or [1]))
        with progress("Evaluating", len(data)) as advance:
            examples = watched(data.examples, lambda rows: advance(rows // passes))
            if self.folds:
                return protocols.cross_validate(
                    start.recipe, examples, self.folds, self.fair_sample, self.adapt, observe
                )
            if self.adapt and not self.shares:
                protocols.adapted(start, data.examples)
            if self.stream:
                return protocols.stream(start, examples, len(data), observe)
            if not self.shares:
                return protocols.Evaluation(protocols.score(start, examples), start)
            evaluation = protocols.hold_out(start.recipe, examples, self.shares, self.fair_sample, self.adapt, observe)
        if not evaluation.measures.examples:
            raise BadFile(f"{len(data):,} examples leave none for the test part. Use --folds.")
        return evaluation


def _print(results: "EvaluationReport", json: bool) -> None:
    if json:
        print_json(results.to_json())
    else:
        from sentally.offline.report.text import print_report

        print_report(results)


def _write_page(
    path: Path, results: "EvaluationReport", start: "Model", data: "LabelledFiles", fair_sample: bool
) -> None:
    from sentally.offline.report.page import page
    from sentally.terminal import printable, progress, stderr
    from sentally_model.evaluation.examples import watched
    from sentally_model.evaluation.protocols import learning_curve

    with progress("Drawing the learning curve", len(data)) as advance:
        examples = watched(data.examples, lambda rows: advance(rows // 2))
        windows = results.evaluation and results.evaluation.windows
        curve = windows or learning_curve(start.copy(), examples, len(data), fair_sample)
    path.write_text(page(results, curve), encoding="utf-8", errors="replace")
    stderr.print(printable(f"Wrote {path}."))
