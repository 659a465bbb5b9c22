"""Defines `sentally train`."""

from pathlib import Path
from typing import Annotated

import typer

from sentally.cli.file_options import Files, Seed, check_output_path, open_labelled, with_file_options
from sentally.cli.model_options import FairSample, ModelOptions, describe_mix, with_model_options
from sentally.offline.files.rows import FileOptions


@with_file_options()
@with_model_options
def train(
    files: Files,
    model: Annotated[Path, typer.Option("--model", "-m", metavar="OUT", help="The model file to write.")],
    keep_order: Annotated[
        bool, typer.Option("--keep-order", help="Learn as a worker would: in the files' order, with no calibration.")
    ] = False,
    fair_sample: FairSample = None,
    seed: Seed = 0,
    *,
    model_options: ModelOptions,
    file_options: FileOptions,
) -> None:
    """Learn from labelled files and write a model file, for work without Kafka."""
    from sentally.terminal import printable, progress, stdout
    from sentally_model import Model
    from sentally_model.evaluation.examples import watched

    if keep_order and fair_sample:
        raise typer.BadParameter("it needs the calibration that --keep-order leaves out", param_hint="--fair-sample")
    check_output_path(model, files, "--model")
    template = model_options.load()
    with open_labelled(files, file_options, template.fixed_labels, None if keep_order else seed) as data:
        trained = Model(template.recipe(data.labels))
        if not keep_order:
            describe_mix(data, trained.recipe.preset, fair_sample)
        with progress("Learning", len(data)) as advance:
            batches = watched(data.examples, advance)()
            if keep_order:
                for texts, labels in batches:
                    trained.teach(texts, labels)
            else:
                trained.learn_batches(batches, fair_sample=fair_sample is not False)
    trained.save(model)
    counts = ", ".join(f"{count:,} {label}" for label, count in trained.label_counts.items())
    stdout.print(printable(f"Wrote {model}, which learned {len(data):,} examples: {counts}."))
