"""Gives a route the backend and the login, and states the role that it needs."""

from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from sentally.settings.serve import Role
from sentally.web.backend import Backend
from sentally.web.logins import Login

_IN_OPENAPI = Depends(HTTPBearer(auto_error=False))  # the guard has already checked the token


class Problem(BaseModel):
    detail: str


REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is refused, and nothing was done."},
    503: {"model": Problem, "description": "Try again in a moment."},
}


def needs(role: Role) -> Any:
    async def login(request: Request, _: Annotated[object, _IN_OPENAPI]) -> Login:
        found: Login = request.user
        found.require(role)
        return found

    return Depends(login)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


def json_body(schema: dict[str, Any]) -> dict[str, Any]:
    """Describes the body of a route that parses it itself, by the rules of the topics."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


TheBackend = Annotated[Backend, Depends(_backend)]
AnyLogin = Annotated[Login, needs("predict")]
LabelLogin = Annotated[Login, needs("label")]
