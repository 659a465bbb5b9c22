"""Starts, watches and stops the server."""

import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from ipaddress import ip_address

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from sentally.errors import BadSettings, BadState
from sentally.labellog.checkpoints import StateFolder, lock_state_folder
from sentally.settings import Serve, Settings
from sentally.web.app import create_app
from sentally.web.backend import Backend
from sentally.web.logins import Logins

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 1000
MAX_HEAD_BYTES = 64 << 10
DRAIN_SECONDS = 12  # longer than a request waits for Kafka
SWITCH_SECONDS = 0.0002  # a request gives up the GIL many times, and would wait 5 ms each time for background work


def run_server(settings: Settings) -> None:
    """Blocks until a stop signal, and finishes the requests under way. Raises SentallyError if it cannot go on."""
    sys.setswitchinterval(SWITCH_SECONDS)
    serve, logins = settings.serve, Logins(settings.serve)
    with _listen(serve) as listener, _own_folder(settings) as folder, closing(Backend(settings, folder)) as backend:
        server = _Server(_configure(serve, backend, logins), backend)
        backend.start()
        host = f"[{serve.host}]" if ":" in serve.host else serve.host
        scheme, port = "https" if serve.tls_cert_file else "http", listener.getsockname()[1]
        log.info("the pages and the API are at %s://%s:%d", scheme, host, port)
        server.run([listener])
        if backend.fatal:
            raise backend.fatal


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, backend: Backend) -> None:
        super().__init__(config)
        self._backend = backend

    async def on_tick(self, counter: int) -> bool:
        """Returns whether to stop."""
        return await super().on_tick(counter) or self._backend.fatal is not None


class _BoundedHead(HttpToolsProtocol):
    """Limits a request's line and headers, which httptools would collect without end."""

    _head_bytes: int | None = 0  # None within a body

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes is not None and self._head_bytes > MAX_HEAD_BYTES:
            self.send_400_response(f"The request's line and headers are larger than {MAX_HEAD_BYTES >> 10} KiB.")
            return
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)

    def on_headers_complete(self) -> None:
        if len(self.url) + sum(len(name) + len(value) for name, value in self.headers) > MAX_HEAD_BYTES:
            raise ValueError("the head is too large")  # it came in one piece; the parser answers 400
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


def _configure(serve: Serve, backend: Backend, logins: Logins) -> uvicorn.Config:
    config = uvicorn.Config(
        create_app(backend, logins),
        http=_BoundedHead,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # a search's words are in its URL
        proxy_headers=False,  # a proxy is trusted by its own address
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        ssl_certfile=serve.tls_cert_file,
        ssl_keyfile=serve.tls_key_file,
    )
    try:
        config.load()
    except OSError as error:
        raise BadSettings(f"cannot use serve.tls_cert_file and serve.tls_key_file: {error.strerror}") from None
    return config


def _listen(serve: Serve) -> socket.socket:
    """Raises BadSettings if that fails, or if anybody beyond this machine could come in without a login."""
    try:
        family, *_, address = min(socket.getaddrinfo(serve.host or "0.0.0.0", serve.port, type=socket.SOCK_STREAM))
        if not serve.has_logins and (serve.allowed_hosts or not ip_address(address[0]).is_loopback):
            raise BadSettings(
                "beyond loopback, anybody could read reviews and change labels: with that serve.host or with "
                "serve.allowed_hosts, set serve.tokens_file or serve.proxy_header (see docs/serve.md)"
            )
        return socket.create_server(address, family=family, backlog=MAX_CONNECTIONS)
    except OSError as error:
        raise BadSettings(f"cannot listen on {serve.host}:{serve.port} (serve.port): {error.strerror}") from None


@contextmanager
def _own_folder(settings: Settings) -> Iterator[StateFolder]:
    """Locks a folder inside the state folder, so that a worker with the same settings can run beside the server."""
    try:
        settings.state.dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadState(f"cannot use {settings.state.dir} as the state folder (state.dir): {error.strerror}") from None
    with lock_state_folder(settings.state.dir / "serve") as folder:
        yield folder
