"""Defines `sentally replay`."""

from typing import Annotated

import typer

from sentally.cli.options import BootstrapServers, Config, cluster_settings, since_option


def replay(
    since: Annotated[int | None, since_option("Instead, score every review from then on again.")] = None,
    from_start: Annotated[bool, typer.Option("--all", help="Also the dead letters that were replayed before.")] = False,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Send dead letters through again, or rescore since a time. Give it the workers' corrected settings."""
    from sentally.admin.replay import open_replay
    from sentally.terminal import progress, stdout

    with open_replay(cluster_settings(config, bootstrap_servers), progress) as job, progress("Replaying") as advance:
        for done in job.dead_letters(from_start=from_start) if since is None else job.reviews_since(since):
            advance(done)
    parts = [f"{count:,} {what}" for what, count in job.counts.most_common() if count]
    stdout.print(f"Done: {', '.join(parts)}." if parts else "There is nothing to replay.")
