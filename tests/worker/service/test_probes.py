import socket
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from sentally.service.probes import MAX_CONNECTIONS, serve_probes
from sentally.settings import Http

HEALTHY = SimpleNamespace(why_unhealthy=lambda: None, why_unready=lambda: None, model_status=lambda: None)


@pytest.fixture
def port(capfd, caplog):
    with serve_probes(Http(port=0), HEALTHY) as port:
        yield port
    assert not capfd.readouterr().err
    assert not [record for record in caplog.get_records("call") if record.name.endswith("probes")]


def status_of(port, target):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(b"GET %s HTTP/1.1\r\n\r\n" % target)
        with connection.makefile("rb") as answer:
            return int(answer.read().split()[1])


@pytest.mark.parametrize(
    ("target", "status"),
    [(b"http://[/healthz", 400), (b"/\xff\x00", 404), (b"/metrics?name[]=%ff&&=", 200), (b"/readyz?verbose", 200)],
)
def test_any_url_gets_an_answer_and_no_traceback(port, target, status):
    assert status_of(port, target) == status


def test_idle_connections_take_few_threads_and_keep_no_probe_out(port):
    before = threading.active_count()
    with ExitStack() as idle:
        for _ in range(5 * MAX_CONNECTIONS):
            idle.enter_context(socket.create_connection(("127.0.0.1", port)))
        assert status_of(port, b"/healthz") == 200
        assert threading.active_count() < before + 2 * MAX_CONNECTIONS  # some have yet to end
