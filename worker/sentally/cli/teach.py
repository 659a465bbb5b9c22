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
    from sentally.cli.label_reports import describe_result, print_left_out
    from sentally.offline.files.source import name_of
    from sentally.terminal import printable, progress, stdout

    settings = cluster_settings(config, bootstrap_servers)
    labelers = [labeler or Path(name_of(path)).absolute().name for path in files]
    with ExitStack() as stack:
        submission = stack.enter_context(open_submission(settings, progress))
        labels = settings.model.labels
        data = [stack.enter_context(open_labelled([path], file_options, labels, text_optional=True)) for path in files]
        feedback = FileFeedback(list(map(LabelledSource, data, labelers)))
        left_out = submission.send_each(feedback, len(feedback), lambda message: submission.sender.label(**message))
        sent = len(feedback) - left_out.total()
        stdout.print(f"Sent {sent:,} labels as {printable(', '.join(dict.fromkeys(labelers)))}.")
        if feedback.superseded_count:
            stdout.print(f"Left out {feedback.superseded_count:,} whose review comes again in a later row.")
        print_left_out(left_out)
        if not file_options.id_column:
            stdout.print("Each text stands for its review. To use the file's own ids, give --id-column.")
        stdout.print(describe_result(submission.wait(set(labelers)), sent, settings))
