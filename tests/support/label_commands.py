"""Runs the commands on a deployment, and looks at what they did to its label log."""

import json
import os
from unittest.mock import patch

from sentally.errors import SentallyError
from support.commands import sentally
from support.worker import environment, merged


def run(system, *arguments, stdin=None, **changes):
    """Runs a command in this process, which is quicker than `Deployment.cli`. Returns what it printed."""
    with patch.dict(os.environ, environment(merged(system.sections, changes)), clear=True):
        result = sentally(*arguments, stdin=stdin)
    assert result.exit_code == 0, result.output
    return result.output


def failure(system, *arguments, **changes):
    """Returns the message with which a command fails."""
    try:
        printed = run(system, *arguments, **changes)
    except SentallyError as error:
        return str(error)
    raise AssertionError(f"the command succeeded: {printed}")


def live_labels(system, field="label"):
    """Returns a field of every labeler's live label, by review and labeler."""
    last = {record.key: json.loads(record.value) for record in system.records(system.topics.labels)}
    return {(it["id"], it["labeler"]): it[field] for it in last.values() if it.get("label")}


def write_csv(path, header, *rows):
    path.write_text("".join(",".join(row) + "\n" for row in (header.split(","), *rows)))
    return path
