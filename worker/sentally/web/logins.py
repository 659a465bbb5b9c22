"""Works out who is asking: by a named token from a file, or by the header of a trusted proxy."""

import logging
import time
import tomllib
from collections.abc import Mapping
from hashlib import sha256
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple, get_args

from starlette.exceptions import HTTPException

from sentally.errors import BadSettings
from sentally.settings import Serve
from sentally.settings.serve import Role

log = logging.getLogger(__name__)

ROLES: tuple[Role, ...] = get_args(Role)
MIN_TOKEN_CHARACTERS = 16
MAX_NAME_CHARACTERS = 200  # leaves room in a labeler's name for a tool's own user
REREAD_SECONDS = 1


class Login(NamedTuple):
    name: str | None  # None where there are no logins, so that a request may name its labeler
    role: Role

    def require(self, role: Role) -> None:
        if ROLES.index(self.role) < ROLES.index(role):
            raise HTTPException(HTTPStatus.FORBIDDEN, f"This needs the role {role}, and this login has {self.role}.")


class Logins:
    """Rereads the tokens' file as it is used, so that removing a token needs no restart."""

    def __init__(self, serve: Serve) -> None:
        """Raises BadSettings if the file cannot be used."""
        self._serve = serve
        self._proxy_header = (serve.proxy_header or "").lower().encode()
        self._tokens = _read_tokens(serve.tokens_file) if serve.tokens_file else {}
        self._read_at = time.monotonic()

    def identify(self, headers: Mapping[bytes, bytes], peer: str) -> Login:
        """Raises HTTPException. A known token comes first, so that an app behind the proxy keeps its own name."""
        if not self._serve.has_logins:
            return Login(None, "admin")
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and (login := self._current_tokens().get(sha256(token.strip()).digest())):
            return login
        if (name := headers.get(self._proxy_header)) and self._is_proxy(peer):
            return self._from_proxy(name.decode(errors="replace"))
        problem = "That token is not known." if token else "Sign in, or send Authorization: Bearer TOKEN."
        raise HTTPException(HTTPStatus.UNAUTHORIZED, problem, {"WWW-Authenticate": "Bearer"})

    def _is_proxy(self, peer: str) -> bool:
        return any(ip_address(peer) in network for network in self._serve.proxy_addresses)

    def _from_proxy(self, name: str) -> Login:
        roles = self._serve.proxy_roles
        if not _is_name(name) or not (role := roles.get(name, roles.get("*"))):
            raise HTTPException(HTTPStatus.FORBIDDEN, "The name that the proxy gave has no role here.")
        return Login(name, role)

    def _current_tokens(self) -> dict[bytes, Login]:
        if self._serve.tokens_file and time.monotonic() > self._read_at + REREAD_SECONDS:
            self._read_at = time.monotonic()
            try:
                self._tokens = _read_tokens(self._serve.tokens_file)
            except BadSettings as error:  # the broken edit may have been meant to lock somebody out
                log.error("no token is accepted: %s", error)
                self._tokens = {}
        return self._tokens


def _read_tokens(file: Path) -> dict[bytes, Login]:
    """Returns the logins by their token's digest, so that the time that a lookup takes says nothing of a token."""
    try:
        entries = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadSettings(f"cannot read the tokens in {file}: {error}") from None
    tokens: dict[bytes, Login] = {}
    for number, (name, entry) in enumerate(entries.items(), 1):
        match entry:
            case {"role": role, "token": str(token)} if role in ROLES and _is_name(name):
                if len(token) < MIN_TOKEN_CHARACTERS or (digest := sha256(token.encode()).digest()) in tokens:
                    raise BadSettings(
                        f"{file}: {name} needs its own token, of {MIN_TOKEN_CHARACTERS} characters or more"
                    )
                tokens[digest] = Login(name, role)
            case _:  # its name is not shown, as it may be a token in the wrong place
                raise BadSettings(
                    f'{file}: entry {number} is not like ["name"], with role = "…" and token = "…" below it. '
                    f"A name has no slash, and the roles are {', '.join(ROLES)}"
                )
    return tokens


def _is_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable() and "/" not in name
