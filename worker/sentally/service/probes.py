"""Serves /metrics, /healthz, /readyz and /status."""

import socket
import socketserver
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
from sentally.settings import Http


class HealthSource(Protocol):
    def why_unhealthy(self) -> str | None: ...
    def why_unready(self) -> str | None: ...
    def model_status(self) -> dict[str, Any] | None: ...


class _Server(ThreadingHTTPServer):
    def __init__(self, http: Http, worker: HealthSource) -> None:
        self.address_family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
        self.worker = worker
        super().__init__((http.host, http.port), _Handler)

    def server_bind(self) -> None:
        """Binds without the DNS lookup of HTTPServer's own method, which can take seconds."""
        socketserver.TCPServer.server_bind(self)


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client gave up
            super().handle()

    def do_GET(self) -> None:
        worker = self.server.worker
        match urlsplit(self.path).path:
            case "/metrics":
                _refresh_gauges(worker)
                super().do_GET()
            case "/healthz":
                self._answer_probe(worker.why_unhealthy())
            case "/readyz":
                self._answer_probe(worker.why_unready())
            case "/status":
                model, problem = worker.model_status(), worker.why_unready()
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


def _refresh_gauges(worker: HealthSource) -> None:
    """Sets the model's gauges at each scrape, so that they all describe one version."""
    metrics.READY.set(worker.why_unready() is None)
    if model := worker.model_status():
        metrics.MODEL_VERSION.set(model["model_version"])
        metrics.MODEL_CHECKSUM.set(int(model["model_fingerprint"][:12], 16))  # 48 bits are exact in a float
        for label, count in model["labels"].items():
            metrics.LABELS.labels(label).set(count)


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
