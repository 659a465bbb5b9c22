"""Tests clients whose bootstrap list has servers that accept a connection and then say nothing."""

import socket
from contextlib import ExitStack

import pytest

from sentally.kafka import connections
from sentally.kafka.clients import open_admin, open_consumer, open_producer
from sentally.settings import Kafka


@pytest.mark.parametrize("open_client", [open_admin, open_consumer, open_producer])
def test_silent_servers_in_the_bootstrap_list_are_passed_over(bootstrap, open_client, monkeypatch):
    monkeypatch.setattr(connections, "HEAD_START_SECONDS", 0.02)
    for _ in range(4):  # new lists, as the server that answered is tried first the next time
        with ExitStack() as stack:
            silent = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            servers = [bootstrap, *(f"127.0.0.1:{it.getsockname()[1]}" for it in silent)]
            with open_client(Kafka(bootstrap_servers=servers)) as client:
                assert client.config["bootstrap_servers"] == [bootstrap]
