"""Serves /metrics, /healthz, /readyz and /status."""

import logging
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any, Protocol
from urllib.parse import urlsplit

import orjson
from prometheus_client import MetricsHandler

from sentally import metrics
from sentally.errors import BadSettings
from sentally.service.readiness import Cause, Problem
from sentally.settings import Http

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 16


class HealthSource(Protocol):
    def why_unhealthy(self) -> str | None: ...
    def why_unready(self) -> Problem | None: ...
    def model_status(self) -> dict[str, Any] | None: ...


class _Server(ThreadingHTTPServer):
    """Gives each connection a thread, up to a cap. The oldest then makes room, so idle ones cannot block a probe."""

    request_queue_size = 128

    def __init__(self, http: Http, worker: HealthSource) -> None:
        self.address_family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
        self.worker = worker
        self._connections: list[socket.socket] = []
        self._closed_one = threading.Condition()
        super().__init__((http.host, http.port), _Handler)

    def server_bind(self) -> None:
        """Binds without the DNS lookup of HTTPServer's own method, which can take seconds."""
        socketserver.TCPServer.server_bind(self)

    def process_request(self, request: Any, client_address: Any) -> None:
        with self._closed_one:
            if len(self._connections) >= MAX_CONNECTIONS:
                with suppress(OSError):
                    self._connections[0].shutdown(socket.SHUT_RDWR)
                self._closed_one.wait_for(lambda: len(self._connections) < MAX_CONNECTIONS)
            self._connections.append(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        with self._closed_one:
            self._connections.remove(request)
            self._closed_one.notify()
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Logs a bug, where the default would print it. A client that disconnects is not a bug."""
        if not isinstance(sys.exception(), OSError):
            log.exception("a request to the probes hit an internal error")


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        worker = self.server.worker
        try:
            path = urlsplit(self.path).path
        except ValueError:
            self._answer(HTTPStatus.BAD_REQUEST, {"problem": "this is not a URL"})
            return
        match path:
            case "/metrics":
                _refresh_gauges(worker)
                super().do_GET()
            case "/healthz":
                self._answer_probe(worker.why_unhealthy())
            case "/readyz":
                self._answer_probe(_message(worker.why_unready()))
            case "/status":
                model, problem = worker.model_status(), _message(worker.why_unready())
                status = {"ready": problem is None, "problem": problem, **(model or {})}
                self._answer(HTTPStatus.OK if model else HTTPStatus.SERVICE_UNAVAILABLE, status)
            case _:
                self._answer(HTTPStatus.NOT_FOUND, {"paths": ["/metrics", "/healthz", "/readyz", "/status"]})

    def _answer_probe(self, problem: str | None) -> None:
        status = HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK
        self._answer(status, {"ok": problem is None, "problem": problem})

    def _answer(self, status: HTTPStatus, body: dict[str, Any]) -> None:
        content = orjson.dumps(body, option=orjson.OPT_APPEND_NEWLINE)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def _message(problem: Problem | None) -> str | None:
    return problem.message if problem else None


def _refresh_gauges(worker: HealthSource) -> None:
    """Sets the model's gauges at each scrape, so that they all describe one version."""
    problem = worker.why_unready()
    metrics.READY.set(problem is None)
    for cause in Cause:
        metrics.NOT_READY.labels(cause).set(problem is not None and problem.cause == cause)
    if model := worker.model_status():
        metrics.MODEL_VERSION.set(model["model_version"])
        metrics.MODEL_CHECKSUM.set(int(model["model_fingerprint"][:12], 16))  # 48 bits are exact in a float
        for label, count in model["labels"].items():
            metrics.LABELS.labels(label).set(count)
        metrics.STREAM_POSITIVE_SHARE.clear()
        for language, share in model["positive_share"].items():
            metrics.STREAM_POSITIVE_SHARE.labels(language).set(share)


@contextmanager
def serve_probes(http: Http, worker: HealthSource) -> Iterator[int]:
    """Serves in the background, and yields the port. Raises BadSettings if it cannot listen there."""
    try:
        server = _Server(http, worker)
    except OSError as error:
        raise BadSettings(f"cannot listen on {http.host}:{http.port} (http.port): {error.strerror}") from None
    threading.Thread(target=server.serve_forever, args=(0.2,), name="http", daemon=True).start()
    with server:
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
