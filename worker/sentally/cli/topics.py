"""Defines `sentally topics`."""

from typing import Annotated

import typer

from sentally.cli.options import BootstrapServers, Config, cluster_settings


def topics(
    create: Annotated[bool, typer.Option("--create", help="Create those that are missing.")] = False,
    partitions: Annotated[int, typer.Option(min=1, help="For a new reviews topic: the most replicas that score.")] = 6,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Show and check the topics, or create them."""
    from rich.table import Table

    from sentally.kafka.admin import open_cluster
    from sentally.kafka.topics import check, create_inputs, create_outputs, fix_empty_label_log
    from sentally.terminal import stdout

    settings = cluster_settings(config, bootstrap_servers)
    with open_cluster(settings.kafka) as cluster:
        if create:
            create_inputs(cluster, settings.topics, partitions)
            create_outputs(cluster, settings.topics)
            fix_empty_label_log(cluster, settings.topics)
        table = Table("setting", "topic", "partitions", "offsets", box=None)
        for role, name in settings.topics:
            if topic := cluster.describe(name):
                offsets = sum(cluster.end_offsets(topic).values()) - sum(cluster.beginning_offsets(topic).values())
                table.add_row(f"topics.{role}", name, str(len(topic.partitions)), f"{offsets:,}")
            else:
                table.add_row(f"topics.{role}", name, "missing", "")
        stdout.print(table)
        check(cluster, settings.topics)
    stdout.print("A worker can run on these topics.")
