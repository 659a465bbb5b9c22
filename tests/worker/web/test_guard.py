"""Tests the guard and the logins around an application that only says who is asking."""

import asyncio
import json

import pytest
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from sentally.errors import BadSettings
from sentally.settings import Serve, load_settings
from sentally.web import guard, logins
from sentally.web.guard import MAX_BODY_BYTES, Guard, RateLimit
from sentally.web.logins import Logins
from support.server import token_of, write_tokens

PROXY = {"proxy_header": "X-User", "proxy_addresses": "127.0.0.2/31", "allowed_hosts": "Sentally.example"}


def guarded(**settings):
    async def app(scope, receive, send):
        await JSONResponse(scope.get("user"))(scope, receive, send)

    serve = Serve(**settings)
    return Guard(app, serve, Logins(serve))


def ask(app, peer="127.0.0.1", chunks=(b"",), **headers):
    """Returns the login, or the status of the refusal. A chunk that is None never arrives."""
    sent, left = [], list(chunks)

    async def receive():
        chunk = left.pop(0)
        await asyncio.sleep(60 if chunk is None else 0)
        return {"type": "http.request", "body": chunk, "more_body": bool(left)}

    async def send(message):
        sent.append(message)

    pairs = [(k.replace("_", "-").encode(), v.encode()) for k, v in ({"host": "127.0.0.1:8080"} | headers).items()]
    asyncio.run(app({"type": "http", "path": "/v1/status", "headers": pairs, "client": (peer, 1)}, receive, send))
    assert b"default-src 'self'" in dict(sent[0]["headers"])[b"content-security-policy"]
    return json.loads(sent[1]["body"]) if sent[0]["status"] == 200 else sent[0]["status"]


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"host": "localhost:8080", "origin": "http://localhost:8080"}, [None, "admin"]),
        ({"host": "[::1]:8080"}, [None, "admin"]),
        ({"host": "other.example", "origin": "http://other.example"}, 400),
        ({"host": "localhost.other.example"}, 400),
        ({"host": "[x"}, 400),
        ({"host": ""}, 400),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://127.0.0.1:3000"}, 403),
        ({"origin": "null"}, 403),
        ({"x_forwarded_for": "127.0.0.9"}, 403),
    ],
)
def test_without_logins_only_this_machine_and_its_own_pages_get_in(headers, expected):
    assert ask(guarded(), **headers) == expected


def test_a_proxys_header_counts_only_from_its_address():
    app = guarded(**PROXY, proxy_roles={"*": "label", "boss": "admin"})
    assert ask(app, "127.0.0.2", x_user="boss", host="sentally.example") == ["boss", "admin"]
    assert ask(app, "127.0.0.3", x_user="zoë", origin="https://sentally.example") == ["zoë", "label"]
    assert ask(app, "127.0.0.1", x_user="boss") == ask(app, "127.0.0.2") == 401
    assert ask(app, "127.0.0.2", x_user="studio/4") == 403
    assert ask(app, "127.0.0.2", x_user="boss", host="sentally.example", origin="https://sentally.example:444") == 403
    assert ask(guarded(**PROXY, proxy_roles={"boss": "admin"}), "127.0.0.2", x_user="other") == 403
    with pytest.raises(BadSettings, match="need each other"):
        load_settings(overrides={"serve.proxy_header": "X-User"})


def test_a_token_stops_working_when_it_is_removed_or_its_file_is_broken(tmp_path, monkeypatch):
    monkeypatch.setattr(logins, "REREAD_SECONDS", -1)
    app = guarded(tokens_file=write_tokens(tmp_path, desk="label", app="predict"))
    desk, other = (f"Bearer {token_of(name)}" for name in ("desk", "app"))
    assert ask(app, authorization=desk) == ["desk", "label"]
    assert ask(app) == ask(app, authorization="Bearer ") == ask(app, authorization=desk[:-1]) == 401
    file = write_tokens(tmp_path, app="predict")
    assert (ask(app, authorization=desk), ask(app, authorization=other)) == (401, ["app", "predict"])
    file.write_text("[app")
    assert ask(app, authorization=other) == 401


@pytest.mark.parametrize(
    "text",
    [
        '[a]\nrole = "label"\ntoken = "hunter2"',
        '[a]\nrole = "boss"\ntoken = "hunter2-hunter2-hunter2"',
        '["a/b"]\nrole = "label"\ntoken = "hunter2-hunter2-hunter2"',
        'hunter2-hunter2-hunter2 = "admin"',
        "a label hunter2-hunter2-hunter2",
        "".join(f'[{name}]\nrole = "label"\ntoken = "hunter2-hunter2-hunter2"\n' for name in "ab"),
    ],
)
def test_a_bad_tokens_file_is_refused_without_showing_a_token(tmp_path, text):
    (file := tmp_path / "tokens.toml").write_text(text)
    with pytest.raises(BadSettings, match=r"tokens\.toml") as refusal:
        guarded(tokens_file=file)
    assert "hunter2" not in str(refusal.value)


def test_a_large_body_is_refused_before_the_rest_is_read_and_a_slow_one_in_time(monkeypatch):
    assert ask(guarded(), chunks=[bytes(MAX_BODY_BYTES)]) == [None, "admin"]
    assert ask(guarded(), chunks=[None], content_length=str(MAX_BODY_BYTES + 1)) == 413
    assert ask(guarded(), chunks=[bytes(MAX_BODY_BYTES), b"x", None]) == 413
    monkeypatch.setattr(guard, "BODY_SECONDS", 0.01)
    assert ask(guarded(), chunks=[b"{", None]) == 408


def test_each_login_has_a_rate_of_its_own(monkeypatch):
    limit = RateLimit(2)
    for name, now in [("a", 1.0), ("a", 1.5), ("b", 1.6), ("a", 2.0), ("a", 2.1)]:
        limit.check(name, now)
    with pytest.raises(HTTPException, match="429"):
        limit.check("a", 2.9)
    app = guarded(requests_per_second=1)
    monkeypatch.setattr(guard, "time", type("Stopped", (), {"monotonic": lambda: 5.0}))
    assert [ask(app), ask(app)] == [[None, "admin"], 429]
