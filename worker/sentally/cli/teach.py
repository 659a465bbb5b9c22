"""Defines `sentally teach`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from sentally.cli.file_options import Files, open_labelled, with_file_options
from sentally.cli.options import BootstrapServers, Config, cluster_settings
from sentally.offline.files.rows import FileOptions


@with_file_options()
def teach(
    files: Files,
    labeler: Annotated[str | None, typer.Option(metavar="NAME", help="Instead of each file's name.")] = None,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
    *,
    file_options: FileOptions,
) -> None:
    """Send labelled files to the workers as feedback. `sentally labels revoke` takes a file back."""
    from sentally.admin.submission import open_submission
    from sentally.admin.teach import FileFeedback, LabelledSource
    from sentally.cli.label_reports import describe_result
    from sentally.messages.dead_letters import Refused
    from sentally.offline.files.source import name_of
    from sentally.terminal import printable, progress, stdout

    settings = cluster_settings(config, bootstrap_servers)
    labelers = [labeler or Path(name_of(path)).absolute().name for path in files]
    with ExitStack() as stack:
        submission = stack.enter_context(open_submission(settings, progress))
        data = [stack.enter_context(open_labelled([path], file_options, settings.model.labels)) for path in files]
        feedback, too_large = FileFeedback(list(map(LabelledSource, data, labelers))), 0
        with progress("Sending", len(feedback)) as advance:
            for message in feedback:
                try:
                    submission.sender.label(**message)
                except Refused:
                    too_large += 1
                advance(1)
        submission.sender.flush()
        sent = len(feedback) - too_large
        stdout.print(f"Sent {sent:,} labels as {printable(', '.join(dict.fromkeys(labelers)))}.")
        if feedback.superseded_count:
            stdout.print(f"Left out {feedback.superseded_count:,} whose review comes again in a later row.")
        if too_large:
            stdout.print(f"Left out {too_large:,} whose text is too large for a Kafka record.")
        stdout.print(describe_result(submission.wait(set(labelers)), sent, settings))
