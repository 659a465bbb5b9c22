"""Defines `sentally labels` and its subcommands."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentally.cli.file_options import check_output_path
from sentally.cli.options import BootstrapServers, Config, Yes, cluster_settings, since_option
from sentally.errors import BadState, NoPermission, SentallyError

if TYPE_CHECKING:
    from sentally.settings import Settings

labels = typer.Typer(help="Look at, take back, erase, save and restore the labels.", no_args_is_help=True)


@labels.command()
def stats(
    json: Annotated[bool, typer.Option("--json", help="For programs.")] = False,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Count the labels by label and labeler, and show disagreements."""
    import orjson

    from sentally.admin.local_replica import read_log
    from sentally.admin.stats import count_labels
    from sentally.cli.label_reports import print_stats
    from sentally.terminal import progress

    with read_log(cluster_settings(config, bootstrap_servers), progress) as replica:
        found = count_labels(replica.store.reviews())
    if json:
        typer.echo(orjson.dumps(found))
    else:
        print_stats(found)


@labels.command()
def retract(
    review: Annotated[str, typer.Argument(metavar="ID")],
    yes: Yes = False,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Take back every labeler's label of one review."""
    _withdraw(cluster_settings(config, bootstrap_servers), yes, review=review)


@labels.command()
def revoke(
    labeler: Annotated[str, typer.Option(metavar="NAME", help="As `labels stats` shows it.")],
    since: Annotated[int | None, since_option("Only labels given from then on.")] = None,
    yes: Yes = False,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Take back a labeler's or an import's work, also what is still queued. Others' labels apply again."""
    _withdraw(cluster_settings(config, bootstrap_servers), yes, labeler=labeler, since=since)


def _withdraw(
    settings: "Settings", yes: bool, review: str | None = None, labeler: str | None = None, since: int | None = None
) -> None:
    from sentally.admin.local_replica import read_log
    from sentally.admin.revoke import NoMatch, dry_run, names_dead_letter, strays_before
    from sentally.admin.submission import open_submission
    from sentally.cli.label_reports import describe_result, print_effect
    from sentally.labellog.withdrawal import Withdrawal
    from sentally.terminal import progress, stdout

    if not (review or labeler):
        raise typer.BadParameter("the name is empty")
    withdrawal = Withdrawal(review, labeler, since)
    with open_submission(settings, progress) as submission:

        def require_dead_letter() -> None:
            if not any(names_dead_letter(withdrawal, fields) for fields in submission.dead_letter_fields()):
                raise NoMatch.of(withdrawal)

        queued = submission.queued()  # before the log is read, so that nothing passes from one to the other unseen
        with read_log(settings, progress) as replica:
            effect = dry_run(withdrawal, replica.store)
            strays = strays_before(withdrawal, replica.store, submission.feedback_ends())
        if not effect.retracted and not queued:
            require_dead_letter()
        print_effect(effect, queued)
        if not yes:
            typer.confirm("Take them back? This cannot be undone", abort=True)
        submission.sender.withdraw(withdrawal, submission.feedback_ends(), strays)
        result = submission.wait()
        if queued and result and not (effect.retracted or result.outcomes):
            require_dead_letter()
        stdout.print(describe_result(result, 0, settings))


@labels.command()
def erase(
    reviews: Annotated[list[str] | None, typer.Argument(metavar="ID…", show_default=False)] = None,
    file: Annotated[Path | None, typer.Option(help="More ids, one on each line; - for standard input.")] = None,
    id_column: Annotated[str | None, typer.Option(metavar="NAME", help="If that file is a table.")] = None,
    yes: Yes = False,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Take back every label of these reviews and of their texts, and refuse all later ones, for good."""
    from sentally.admin.erase import dry_run, read_ids, remainders
    from sentally.admin.local_replica import read_log
    from sentally.admin.submission import open_submission
    from sentally.cli.label_reports import describe_result, print_effect, print_erased, print_remainders
    from sentally.labellog.records import Outcome
    from sentally.messages.reviews import MAX_ID_CHARACTERS, qualified_id, topic_of
    from sentally.terminal import progress, stdout

    if file == Path("-") and not yes:
        raise typer.BadParameter("the ids take up standard input, so no question can be answered there: add --yes")
    ids = list(dict.fromkeys([*(reviews or ()), *(read_ids(file, id_column) if file else ())]))
    if not ids or not all(0 < len(review) <= MAX_ID_CHARACTERS for review in ids):
        raise typer.BadParameter(f"give one or more ids, of 1 to {MAX_ID_CHARACTERS:,} characters each")
    settings = cluster_settings(config, bootstrap_servers)
    topics = settings.topics.review_topics
    if not all(topic_of(review, topics) for review in ids):
        example = qualified_id(topics[0], 7)
        stdout.print(f"An id that is not written like {example} erases only the labels that were given under it.")
    with open_submission(settings, progress) as submission:
        if not yes:
            with read_log(settings, progress) as replica:
                print_effect(dry_run(ids, replica.store), submission.queued())
            stdout.print(f"Not counted: labels of any other text that these ids have in {' or '.join(topics)} go too.")
            typer.confirm(f"Reviews to erase: {len(ids):,}. Go on? This cannot be undone", abort=True)
        submission.send_each(ids, len(ids), submission.sender.erase)
        if not (result := submission.wait()):
            stdout.print(describe_result(result, len(ids), settings))
        elif result.refusals:
            raise SentallyError(
                "the learner is of an earlier release, which cannot erase: upgrade it and run this again"
            )
        else:
            print_erased(len(ids), result.outcomes[Outcome.RETRACTED], submission.without_text(ids))
    print_remainders(remainders(settings))
    stdout.print("Run `sentally labels export` again: restoring an earlier export could bring these reviews back.")


@labels.command()
def export(
    file: Annotated[Path, typer.Argument(help="JSON Lines, gzipped if it ends in .gz; - for standard output.")] = Path(
        "-"
    ),
    state_dir: Annotated[Path | None, typer.Option(help="Read a stopped worker's state folder, not Kafka.")] = None,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Write every label to a file that `train` reads and `labels restore` brings back."""
    from sentally.admin.export import export_to, write_export
    from sentally.admin.local_replica import read_log, read_state
    from sentally.terminal import progress, stderr

    write = partial(write_export, sys.stdout.buffer) if file == Path("-") else partial(export_to, file)
    if state_dir:
        with read_state(state_dir) as store:
            count = write(store)
    else:
        with read_log(cluster_settings(config, bootstrap_servers), progress) as replica:
            count = write(replica.store)
    stderr.print(f"Exported {count:,} records.")


@labels.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="What `labels export` wrote.")],
    merge: Annotated[bool, typer.Option("--merge", help="Add to a log that has labels; the newer wins.")] = False,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Bring an export back. On an empty log, the model gets the fingerprint that it had."""
    from sentally.admin.erase import erasures_missing_from
    from sentally.admin.export import check_export, read_export
    from sentally.admin.submission import open_submission
    from sentally.cli.label_reports import describe_result, print_left_out
    from sentally.terminal import progress, stdout

    settings, count = cluster_settings(config, bootstrap_servers), check_export(file)
    with open_submission(settings, progress) as submission:
        if not submission.log_was_empty and not merge:
            raise BadState(f"the label log {settings.topics.labels} is not empty: use --merge to add to it")
        try:
            erased = erasures_missing_from(file, settings)
        except NoPermission:
            erased = []
            stdout.print(f"This login may not read {settings.topics.feedback}, so repeat any erasure since the export.")
        if erased:
            submission.send_each(erased, len(erased), submission.sender.erase)
            submission.wait()  # the learner also erases the texts that these ids have in the reviews topic
            submission.sender.erased.add(erased)
        left_out = submission.send_each(read_export(file), count, submission.sender.restore)
        print_left_out(left_out)
        stdout.print(describe_result(submission.wait(), len(erased) + count - left_out.total(), settings))


@labels.command()
def snapshot(
    target: Annotated[Path, typer.Argument(metavar="MODEL", help="The model file to write.")],
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Write a model file that predicts exactly as the workers do now."""
    from sentally.admin.local_replica import read_log, require_same_recipe_as_workers
    from sentally.terminal import printable, progress, stdout

    check_output_path(target, (), "MODEL")
    with read_log(cluster_settings(config, bootstrap_servers), progress) as replica:
        require_same_recipe_as_workers(replica)
        replica.model.save(target)
    stdout.print(
        f"Wrote {printable(str(target))}: version {replica.version}, fingerprint {replica.model.fingerprint()}."
    )
