"""Runs real `sentally serve` processes on a deployment's topics."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from sentally.broker import ManagedProcess
from support.worker import TIMEOUT_SECONDS, Worker, environment, eventually, merged


def token_of(name):
    return f"{name}-0123456789abcdef"


def write_tokens(folder, **roles):
    file = folder / "tokens.toml"
    file.write_text("".join(f'[{name}]\nrole = "{role}"\ntoken = "{token_of(name)}"\n' for name, role in roles.items()))
    return file


class Server(Worker):
    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self, **changes):
        self.settings = merged(self.settings, changes)
        command, log = [*self._command, "serve", "--port", str(self.port)], self.folder / f"{len(self._processes)}.log"
        self._processes.append(ManagedProcess(command, log, environment(self.settings)))
        return self

    def call(self, path, body=None, login=None, headers=None):
        """Returns the status and the JSON of a GET, or with a body of a POST. Bytes are sent as they are."""
        headers = {"Content-Type": "application/json"} | (headers or {})
        headers |= {"Authorization": f"Bearer {token_of(login)}"} if login else {}
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("GET" if body is None else "POST", path, content, headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    def ok(self, path, body=None, login=None):
        """Returns a successful answer, and waits out a 503 as a client should."""
        status, answer = eventually(lambda: (found := self.call(path, body, login))[0] != 503 and found, what=path)
        assert status in (200, 202), answer
        return answer

    def has_review(self, review, login=None):
        eventually(lambda: self.call(f"/v1/reviews/{review}", login=login)[0] == 200, what=f"{review} can be found")


@contextmanager
def serving(system, name="server", **changes):
    """Yields a server that has been started. One that logs an internal error fails the test."""
    server = Server(system.folder / name, merged(system.sections, changes)).start()
    try:
        yield server
    finally:
        server.kill()
        print(f"--- {name}\n{server.log()[-6000:]}")
    assert "Traceback" not in server.log(), server.log()
