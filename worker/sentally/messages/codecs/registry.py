"""Asks a schema registry for schemas, through Confluent's REST API."""

import threading
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import orjson
from pydantic import BaseModel, Field, ValidationError

from sentally import settings
from sentally.errors import BadSettings, RegistryUnavailable
from sentally.messages.dead_letters import Reason, Refused
from sentally.settings.credentials import read_secret, tls_context

REQUEST_SECONDS = 5
MAX_ANSWER_BYTES = 8 << 20
MAX_REFERENCES = 200  # of one schema, with those of its references
MAX_KEPT_SCHEMAS = 2000
UNKNOWN_SECONDS = 5  # how long an unknown id is not asked for again
MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
NOT_FOUND_CODES = (40401, 40402, 40403)  # of a subject, a version and a schema. A wrong URL gives a plain 404


class Reference(BaseModel):
    name: str
    subject: str
    version: int


class _Answer(BaseModel):
    text: str = Field(alias="schema")
    kind: str | None = Field(default=None, alias="schemaType")
    references: list[Reference] | None = None


class Schema(NamedTuple):
    """Holds a schema with all that it refers to, by name. Each of those comes after its own references."""

    kind: str  # AVRO, PROTOBUF or JSON
    text: str
    references: dict[str, str]


class Registry:
    """Keeps the schemas that it has fetched, as an id never changes its meaning. It is safe to share among threads.

    It follows no redirect and uses no proxy, so the login goes to `schema_registry.url` alone.
    """

    def __init__(self, section: settings.SchemaRegistry) -> None:
        self._section, self._url = section, urlsplit(section.url or "")
        self._tls = tls_context(section, "schema_registry") if self._url.scheme == "https" else None
        self._lock = threading.Lock()
        self._schemas: dict[tuple[int, bool], Schema] = {}
        self._unknown_until: dict[int, float] = {}

    def schema(self, schema_id: int, *, serialized: bool = False) -> Schema:
        """Returns a schema. With `serialized`, one of Protobuf is a file descriptor in Base64.

        Raises Refused if the registry says that it has no such schema, and RegistryUnavailable if it does not say.
        """
        if schema := self._schemas.get((schema_id, serialized)):
            return schema
        if schema_id >= 0 and time.monotonic() >= self._unknown_until.get(schema_id, 0):
            schema = self._fetch(schema_id, "format=serialized" if serialized else "")
            with self._lock:
                if len(self._schemas) + len(self._unknown_until) >= MAX_KEPT_SCHEMAS:
                    self._schemas, self._unknown_until = {}, {}
                if schema:
                    self._schemas[schema_id, serialized] = schema
                    return schema
                self._unknown_until[schema_id] = time.monotonic() + UNKNOWN_SECONDS
        raise Refused(Reason.UNKNOWN_SCHEMA, f"the registry has no schema {schema_id}")

    def register(self, subject: str, text: str) -> int:
        """Returns an Avro schema's id, and registers it only if the subject lacks it.

        Raises BadSettings if the registry rejects the schema, or RegistryUnavailable.
        """
        path, body = f"/subjects/{quote(subject, safe='')}", {"schema": text}
        found = self._request(path, body) or self._request(f"{path}/versions", body)
        if not found or type(found.get("id")) is not int:
            raise self._unavailable("gives no id for a schema", path, body)
        return int(found["id"])

    def _fetch(self, schema_id: int, query: str) -> Schema | None:
        if not (main := self._answer(f"/schemas/ids/{schema_id}?{query}".rstrip("?"))):
            return None
        return Schema(main.kind or "AVRO", main.text, dict(self._references(main, query, set())))

    def _references(self, schema: _Answer, query: str, seen: set[str]) -> Iterator[tuple[str, str]]:
        for reference in schema.references or ():
            if reference.name in seen:
                continue
            seen.add(reference.name)
            if len(seen) > MAX_REFERENCES:
                raise Refused(Reason.TOO_LARGE, f"the schema has more than {MAX_REFERENCES} references")
            path = f"/subjects/{quote(reference.subject, safe='')}/versions/{reference.version}"
            if not (found := self._answer(f"{path}?deleted=true&{query}".rstrip("&"))):
                raise Refused(Reason.UNKNOWN_SCHEMA, f"the registry has no {path[:300]}, to which the schema refers")
            yield from self._references(found, query, seen)
            yield reference.name, found.text

    def _answer(self, path: str) -> _Answer | None:
        try:
            return None if (found := self._request(path)) is None else _Answer.model_validate(found)
        except ValidationError:
            raise self._unavailable("answers with something that is not a schema", path) from None

    def _request(self, path: str, body: Any = None) -> dict[str, Any] | None:
        """Returns the answer, or None if the registry says that it has no such thing."""
        try:
            status, answer = self._exchange(path, body)
        except (OSError, HTTPException) as error:
            cause = error if isinstance(error, OSError) else type(error).__name__  # the others quote the answer
            raise self._unavailable(f"does not answer: {cause}", path, body) from None
        if status == HTTPStatus.OK and answer:
            return answer
        if status == HTTPStatus.NOT_FOUND and answer.get("error_code") in NOT_FOUND_CODES:
            return None
        if body and status in (HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY):
            raise BadSettings(
                f"the schema registry rejects our schema at {path} (HTTP {status}): "
                "that subject has another kind of message, or takes no changes"
            )
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise self._unavailable(f"refuses the login for {path} (HTTP {status})", path, body)
        raise self._unavailable(f"gives no usable answer for {path} (HTTP {status})", path, body)

    def _exchange(self, path: str, body: Any) -> tuple[int, dict[str, Any]]:
        connect = partial(HTTPSConnection, context=self._tls) if self._tls else HTTPConnection
        headers = {"Accept": MEDIA_TYPE, "Content-Type": MEDIA_TYPE, **self._login()}
        with closing(connect(self._url.netloc, timeout=REQUEST_SECONDS)) as connection:
            method, data = ("POST", orjson.dumps(body)) if body else ("GET", None)
            connection.request(method, self._url.path.rstrip("/") + path, data, headers)
            response = connection.getresponse()
            try:
                answer = orjson.loads(response.read(MAX_ANSWER_BYTES))
            except orjson.JSONDecodeError:
                answer = None
            return response.status, answer if isinstance(answer, dict) else {}

    def _login(self) -> dict[str, str]:
        """Returns the header. It rereads the password's file, so that a rotated password is picked up."""
        section = self._section
        if section.password_file:
            password = read_secret(section.password_file)
        elif section.password:
            password = section.password.get_secret_value()
        else:
            return {}
        return {"Authorization": f"Basic {b64encode(f'{section.username}:{password}'.encode()).decode()}"}

    def _unavailable(self, problem: str, path: str, body: Any = None) -> RegistryUnavailable:
        message = f"the schema registry at {self._section.url} {problem}"
        return RegistryUnavailable(message, retry=partial(self._request, path, body))


@cache
def registry_for(section: settings.SchemaRegistry) -> Registry:
    """Returns the process's one client of a registry, so that a loop which starts again still has its schemas."""
    return Registry(section)
