"""Runs the commands that work on files, in this process."""

import json
import random

from typer.testing import CliRunner

from sentally.cli import app

WORDS = {"negative": ["zonked", "grotty", "blargh"], "positive": ["purring", "zesty", "nifty"], "neutral": ["beige"]}


def sentally(*arguments, stdin=None):
    """Runs a command, and returns its result.

    Raises what `main` would print as an error. A misused option gives exit code 2.
    """
    return CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False, env={"COLUMNS": "200"})


def output(*arguments):
    """Returns the JSON that a command prints with --json."""
    result = sentally(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def made_up_reviews(each=60, labels=("negative", "positive")):
    """Returns reviews sorted by label. One word of each tells the label, and no lexicon has it."""
    rng = random.Random(0)
    return [
        {"text": f"item {rng.randrange(30)} is {rng.choice(WORDS[label])}", "label": label}
        for label in labels
        for _ in range(each)
    ]
