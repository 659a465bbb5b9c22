"""Defines `sentally evaluate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentally.cli.file_options import (
    Files,
    Seed,
    check_output_path,
    open_labelled,
    parse_split,
    with_file_options,
)
from sentally.cli.model_options import FairSample, ModelOptions, RecipeTemplate, describe_mix, with_model_options
from sentally.cli.output import Json, print_json
from sentally.offline.files.rows import BadFile, FileOptions

if TYPE_CHECKING:
    from sentally.offline.files.labelled import LabelledFiles
    from sentally.offline.report.evaluation import EvaluationReport
    from sentally_model import Model
    from sentally_model.evaluation.protocols import Evaluation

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
    fair_sample: FairSample = None,
    seed: Seed = 0,
    json: Json = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with charts.")] = None,
    *,
    model_options: ModelOptions,
    file_options: FileOptions,
) -> None:
    """Measure accuracy and calibration on labelled files."""
    _check_choice(model, folds, split, stream, untrained, keep_order, model_options)
    if fair_sample is not None and not (folds or split):
        raise typer.BadParameter("it only applies to --folds and --split", param_hint="--fair-sample")
    shares = parse_split(split) if split else None
    protocol = _Protocol(model, folds, shares, stream, fair_sample is not False, adapt, None if keep_order else seed)
    if report:
        check_output_path(report, [*files, model] if model else files, "--report")

    from sentally.offline.report.evaluation import EvaluationReport
    from sentally_model import Model

    loaded = Model.load(model) if model else None
    template = RecipeTemplate(loaded.recipe, loaded.recipe.labels) if loaded else model_options.load()
    with open_labelled(files, file_options, template.fixed_labels, protocol.seed) as data:
        start = loaded or Model(template.recipe(data.labels))
        if folds or split:
            describe_mix(data, start.recipe.preset, fair_sample)
        results = EvaluationReport(protocol.describe(), data.summaries, protocol.run(start, data))
        _print(results, json)
        if report:
            _write_page(report, results, start, data, protocol.fair_sample)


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

    def run(self, start: "Model", data: "LabelledFiles") -> "Evaluation":
        """Returns the evaluation. Only a stream teaches `start`, and it may have adapted."""
        from sentally.terminal import progress
        from sentally_model.evaluation import protocols
        from sentally_model.evaluation.examples import watched

        if self.folds and self.folds > len(data):
            raise BadFile(f"{len(data):,} examples are too few for {self.folds} folds.")
        passes = 2 * self.folds if self.folds else sum(map(bool, self.shares or [1]))
        with progress("Evaluating", len(data)) as advance:
            examples = watched(data.examples, lambda rows: advance(rows // passes))
            if self.folds:
                return protocols.cross_validate(start.recipe, examples, self.folds, self.fair_sample, self.adapt)
            if self.adapt and not self.shares:
                protocols.adapted(start, data.examples)
            if self.stream:
                return protocols.stream(start, examples, len(data))
            if not self.shares:
                return protocols.Evaluation(protocols.score(start, examples), start)
            evaluation = protocols.hold_out(start.recipe, examples, self.shares, self.fair_sample, self.adapt)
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
        curve = results.evaluation.windows or learning_curve(start.copy(), examples, len(data), fair_sample)
    path.write_text(page(results, curve), encoding="utf-8", errors="replace")
    stderr.print(printable(f"Wrote {path}."))
