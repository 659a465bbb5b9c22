"""Defines `sentally topics`."""

import sys
from typing import Annotated

import typer

from sentally.cli.options import BootstrapServers, Config, cluster_settings


def topics(
    create: Annotated[
        bool, typer.Option("--create", help="Create those that are missing, and fix the label log.")
    ] = False,
    partitions: Annotated[int, typer.Option(min=1, help="For a new reviews topic: the most replicas that score.")] = 6,
    config: Config = None,
    bootstrap_servers: BootstrapServers = None,
) -> None:
    """Show and check the topics, or create them."""
    from rich.table import Table

    from sentally.errors import NoPermission
    from sentally.kafka.admin import open_cluster
    from sentally.kafka.corrections import set_up_corrections
    from sentally.kafka.topics import check, create_inputs, create_outputs, fix_label_log
    from sentally.terminal import stdout

    settings = cluster_settings(config, bootstrap_servers)
    with open_cluster(settings.kafka) as cluster:
        if create:
            create_inputs(cluster, settings.topics, partitions)
            create_outputs(cluster, settings.topics)
            fix_label_log(cluster, settings.topics)
            set_up_corrections(cluster, settings.topics)
        table = Table("setting", "topic", "partitions", "replicas", "in sync", "offsets", box=None)
        names = [(f"topics.{role}", name) for role, name in settings.topics.by_role]
        names += [("feedback.source_topic", source)] if (source := settings.feedback.source_topic) else []
        for setting, name in names:
            try:
                topic = cluster.describe(name)
            except NoPermission:
                table.add_row(setting, name, "no permission")
                continue
            if topic:
                offsets = "no leader"
                if topic.has_leaders:
                    starts, ends = cluster.beginning_offsets(topic), cluster.end_offsets(topic)
                    offsets = f"{sum(ends.values()) - sum(starts.values()):,}"
                counts = len(topic.partitions), topic.replicas, topic.in_sync
                table.add_row(setting, name, *map(str, counts), offsets)
            else:
                table.add_row(setting, name, "missing")
        table.width = stdout.measure(table, options=stdout.options.update_width(sys.maxsize)).maximum  # cuts no name
        stdout.print(table)
        if source:
            cluster.require(source, "READ")
        risks = check(cluster, settings.topics)
    stdout.print("A worker can run on these topics" + (", but:" if risks else "."))
    for risk in risks:
        stdout.print(f"- {risk}.", soft_wrap=True, markup=False)
