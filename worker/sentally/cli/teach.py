import heapq
from collections.abc import Iterator
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sentally import clock
from sentally.cli.file_options import Files, open_labelled, with_file_options
from sentally.cli.options import BootstrapServers, Config, cluster_settings
from sentally.files.rows import FileOptions

if TYPE_CHECKING:
    from sentally.files.labelled import LabelledFiles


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
    from sentally.files.source import name_of
    from sentally.labels.receipt import open_errand, report
    from sentally.messages.dead_letters import Refused
    from sentally.terminal import printable, progress, stdout

    settings = cluster_settings(config, bootstrap_servers)
    labelers = [labeler or Path(name_of(path)).absolute().name for path in files]
    with ExitStack() as stack:
        errand = stack.enter_context(open_errand(settings))
        data = [stack.enter_context(open_labelled([path], file_options, settings.model.labels)) for path in files]
        total, too_large = sum(map(len, data)), 0
        with progress("Sending", total) as advance:
            # Files are interleaved, since one of negatives and then one of positives would teach badly.
            for _, message in heapq.merge(*map(_messages, data, labelers), key=itemgetter(0)):
                try:
                    errand.sender.label(**message)
                except Refused:
                    too_large += 1
                advance(1)
        errand.sender.flush()
        stdout.print(f"Sent {total - too_large:,} labels as {printable(', '.join(dict.fromkeys(labelers)))}.")
        if too_large:
            stdout.print(f"Left out {too_large:,} whose text is too large for a Kafka record.")
        stdout.print(report(errand.wait(set(labelers)), total - too_large, settings))


def _messages(data: "LabelledFiles", labeler: str) -> Iterator[tuple[float, dict[str, Any]]]:
    """Each with how far through its file it is. They come mixed, so a row is backdated to lose to a later one."""
    total, superseded, before = len(data), data.superseded(), clock.now() - 1
    rows = (row for chunk in data.chunks() for row in zip(*chunk, strict=True))
    for sent, (review, text, label, number) in enumerate(rows):
        given = {} if review is None else {"id": str(review)}
        dated = {"labeled_at": before} if number in superseded else {}
        yield sent / total, {**given, **dated, "text": text, "label": label, "labeler": labeler}
