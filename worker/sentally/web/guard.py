"""Checks every request before the application sees it: host, origin, login, rate and size, in that order."""

import asyncio
import time
from collections.abc import Mapping
from functools import lru_cache
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sentally.settings import Serve
from sentally.web.logins import Logins

API_PREFIX = "/v1/"  # all else is the same for everybody, and has no review in it
MAX_BODY_BYTES = 4 << 20
BODY_SECONDS = 30
_POLICY = b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
RESPONSE_HEADERS = [
    (b"content-security-policy", _POLICY + b"; style-src-attr 'unsafe-inline'"),  # for the bars of the insights
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]
_PROXY_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"})


class RateLimit:
    """Gives each login so many requests in each second of the clock."""

    def __init__(self, per_second: int) -> None:
        self._per_second, self._second = per_second, 0
        self._counts: dict[str | None, int] = {}

    def check(self, name: str | None, now: float) -> None:
        if self._second != int(now):
            self._second, self._counts = int(now), {}
        count = self._counts[name] = self._counts.get(name, 0) + 1
        if count > self._per_second:
            problem = f"A login may make {self._per_second:,} requests a second (serve.requests_per_second)."
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, problem, {"Retry-After": "1"})


class Guard:
    """Is ASGI middleware. It leaves the login in `scope["user"]`, and has read the whole body before it goes on."""

    def __init__(self, app: ASGIApp, serve: Serve, logins: Logins) -> None:
        self._app, self._logins, self._has_logins = app, logins, serve.has_logins
        self._names = frozenset(_host_name(name.encode()) for name in serve.allowed_hosts)
        self._rate = RateLimit(serve.requests_per_second)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *RESPONSE_HEADERS]
            await send(message)

        async def receive_body() -> Message:
            return unread.pop() if unread else await receive()

        headers, body = dict(scope["headers"]), b""
        try:
            self._check_host(headers)
            if scope["path"].startswith(API_PREFIX):
                self._check_origin(headers)
                scope["user"] = self._logins.identify(headers, scope["client"][0])
                self._rate.check(scope["user"].name, time.monotonic())
                body = await _read_body(headers, receive)
            unread = [{"type": "http.request", "body": body}]
            await self._app(scope, receive_body, send_with_headers)
        except HTTPException as refusal:
            await response_to(refusal)(scope, receive, send_with_headers)

    def _check_host(self, headers: Mapping[bytes, bytes]) -> None:
        """Refuses a name that somebody else could have pointed at this address, as in DNS rebinding."""
        name = _host_name(headers.get(b"host", b""))
        if not (_is_plain_address(name, self._has_logins) or name in self._names):
            raise HTTPException(HTTPStatus.BAD_REQUEST, "This host name is not in serve.allowed_hosts.")
        if not self._has_logins and not _PROXY_HEADERS.isdisjoint(headers):
            raise HTTPException(HTTPStatus.FORBIDDEN, "Behind a proxy, this server needs logins: see docs/serve.md.")

    def _check_origin(self, headers: Mapping[bytes, bytes]) -> None:
        """Refuses what another site's page makes a browser send. A proxy may have put our address in `Host`."""
        if (origin := headers.get(b"origin")) is not None:
            site, host = origin.partition(b"://")[2], headers[b"host"]
            if site != host and not (_host_name(site) in self._names and _host_name(site) != _host_name(host)):
                raise HTTPException(HTTPStatus.FORBIDDEN, "Pages of other sites may not use this server.")


def response_to(refusal: HTTPException) -> Response:
    return JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)


@lru_cache(maxsize=64)
def _host_name(host: bytes) -> str:
    try:
        return urlsplit(f"//{host.decode()}").hostname or "?"
    except ValueError:
        return "?"


@lru_cache(maxsize=64)
def _is_plain_address(name: str, beyond_loopback: bool) -> bool:
    try:
        return name == "localhost" or ip_address(name).is_loopback or beyond_loopback
    except ValueError:
        return False


async def _read_body(headers: Mapping[bytes, bytes], receive: Receive) -> bytes:
    body, announced = bytearray(), int(headers.get(b"content-length", 0))
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while max(announced, len(body)) <= MAX_BODY_BYTES:
                if (message := await receive())["type"] == "http.disconnect":
                    raise HTTPException(HTTPStatus.BAD_REQUEST, "The body was cut short.")
                body += message["body"]
                if not message["more_body"] and len(body) <= MAX_BODY_BYTES:
                    return bytes(body)
    except TimeoutError:
        raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, f"The body took over {BODY_SECONDS} s to arrive.") from None
    raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The body is larger than {MAX_BODY_BYTES >> 20} MiB.")
