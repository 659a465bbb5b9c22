"""Defines `sentally tune`."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentally.cli.file_options import Files, Seed, open_labelled, parse_split, with_file_options
from sentally.cli.model_options import FairSample, ModelOptions, describe_mix, with_model_options
from sentally.offline.files.rows import BadFile, FileOptions

if TYPE_CHECKING:
    from sentally_model import Recipe
    from sentally_model.evaluation.examples import Examples
    from sentally_model.evaluation.measures import Measures
    from sentally_model.evaluation.tuning import Trial

MIN_EXAMPLES = 50
MIN_DEV_EXAMPLES = 2000
FOLDS = 5


@with_file_options()
@with_model_options
def tune(
    files: Files,
    dev: Annotated[Path | None, typer.Option(metavar="FILE", help="Choose on this file, and split nothing.")] = None,
    split: Annotated[str, typer.Option(metavar="80/10/10", help="Train, dev and test parts.")] = "80/10/10",
    fair_sample: FairSample = None,
    seed: Seed = 0,
    *,
    model_options: ModelOptions,
    file_options: FileOptions,
) -> None:
    """Choose smoothing, n-grams and the like on dev data, and print settings to paste."""
    from sentally.offline.report.tuning import print_settings, print_test, print_trials
    from sentally_model.evaluation import examples, protocols

    shares, template = parse_split(split), model_options.load()
    is_fair = fair_sample is not False
    train = partial(protocols.train, fair_sample=is_fair)
    with ExitStack() as stack:
        data = stack.enter_context(open_labelled(files, file_options, template.fixed_labels, seed))
        recipe = template.recipe(data.labels)
        describe_mix(data, recipe.preset, fair_sample)
        taught, held, test = examples.split(data.examples, shares)
        if dev:
            taught, held = data.examples, stack.enter_context(open_labelled([dev], file_options, data.labels)).examples
        elif len(data) < MIN_EXAMPLES:
            raise BadFile(f"{len(data):,} examples are too few to tune on: it takes at least {MIN_EXAMPLES}.")

        if dev or len(data) * shares[1] >= 100 * MIN_DEV_EXAMPLES:
            basis = str(dev or "the dev part")
            trials = _search(recipe, lambda each: protocols.score(train(each, taught), held))
        else:  # so small a dev part would choose mostly by luck
            basis, taught = f"{FOLDS} folds of the train and dev parts", _joined(taught, held)
            trials = _search(recipe, lambda each: protocols.cross_validate(each, taught, FOLDS, is_fair).measures)
        best = [trial for trial in trials if trial.kept][-1].recipe
        print_trials(trials, basis)
        if not dev:
            print_test([protocols.score(train(each, taught), test) for each in dict.fromkeys([recipe, best])])
        print_settings(best)


def _search(recipe: "Recipe", measure: "Callable[[Recipe], Measures]") -> "list[Trial]":
    from sentally.terminal import progress
    from sentally_model.evaluation import tuning

    trials = []
    with progress("Trying settings", tuning.count_trials(recipe)) as advance:
        for trial in tuning.tune(recipe, measure):
            trials.append(trial)
            advance(1)
    return trials


def _joined(first: "Examples", second: "Examples") -> "Examples":
    return lambda: chain(first(), second())
