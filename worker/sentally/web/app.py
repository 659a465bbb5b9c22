"""Puts the routes, the pages and the guard together. To add a page, add its router here and its line in app.js."""

import logging
import sqlite3
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from sentally.offline.report import markup
from sentally.web.api import feedback, insights, predict, quality, queue, reviews, status
from sentally.web.api.access import REFUSALS
from sentally.web.backend import Backend
from sentally.web.errors import Invalid, Unavailable
from sentally.web.guard import Guard, response_to
from sentally.web.logins import Logins

log = logging.getLogger(__name__)

ROUTERS = tuple(module.router for module in (predict, feedback, reviews, queue, insights, quality, status))
STATIC = Path(__file__).with_name("static")
REPORT_STYLE = Path(markup.__file__).with_name("page.css")


def create_app(backend: Backend, logins: Logins) -> ASGIApp:
    # FastAPI's own pages for OpenAPI load their scripts from other sites, so pages/api.js stands in for them.
    api = FastAPI(title="Sentally", version=version("sentally"), docs_url=None, redoc_url=None)
    api.state.backend = backend
    for router in ROUTERS:
        api.include_router(router, prefix="/v1", responses=REFUSALS)
    api.include_router(status.probes)
    api.get("/docs", include_in_schema=False)(lambda: RedirectResponse("./#/api"))
    api.mount("/static", StaticFiles(directory=STATIC))
    api.get("/", include_in_schema=False)(lambda: FileResponse(STATIC / "index.html"))
    api.get("/report.css", include_in_schema=False)(lambda: FileResponse(REPORT_STYLE))
    api.exception_handler(RequestValidationError)(_refuse_invalid)
    api.exception_handler(sqlite3.Error)(_refuse_unreadable)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        """Takes predictions past the framework, whose routing costs more than one of them."""
        if scope["path"] == "/v1/predict" and scope["method"] == "POST":
            response = await predict.answer(backend, (await receive())["body"])
            await response(scope, receive, send)
        else:
            await api(scope, receive, send)

    return Guard(route, backend.settings.serve, logins)


async def _refuse_invalid(request: Request, invalid: RequestValidationError) -> Response:
    """Names the first problem. FastAPI's own answer would repeat the input."""
    error = invalid.errors()[0]
    return response_to(Invalid(f"{'.'.join(map(str, error['loc']))}: {error['msg']}."))


async def _refuse_unreadable(request: Request, error: sqlite3.Error) -> Response:
    log.warning("a request could not read the state folder: %s", type(error).__name__)
    return response_to(Unavailable("The server's copy of the data cannot be read just now."))
