"""Defines the routes that describe the server."""

from dataclasses import dataclass

from fastapi import APIRouter

from sentally.field_paths import pass_through_names
from sentally.labeling.audit_topic import LANGUAGES
from sentally.web.api.access import AnyLogin, TheBackend
from sentally.web.errors import Unavailable

router = APIRouter(tags=["The server"])
probes = APIRouter(include_in_schema=False)


@dataclass
class Status:
    """`name` is null where there are no logins. `labels` gives each label's polarity, from -1 to 1."""

    name: str | None
    role: str
    labels: dict[str, int]
    languages: list[str]
    fields: list[str]
    model_version: int


@router.get("/status")
async def get_status(backend: TheBackend, login: AnyLogin) -> Status:
    """Says who is asking, which labels, languages and fields there are, and which model answers."""
    settings = backend.settings
    labels = dict(zip(settings.model.labels, settings.model.polarities, strict=True))
    with backend.predictor.reading() as (_, version):
        return Status(*login, labels, list(LANGUAGES), list(pass_through_names(settings.reviews.pass_through)), version)


@probes.get("/healthz")
async def check_health(backend: TheBackend) -> dict[str, bool]:
    if backend.is_stalled:
        raise Unavailable("A loop has stalled.")
    return {"ok": True}


@probes.get("/readyz")
async def check_readiness(backend: TheBackend) -> dict[str, bool]:
    """Passes through an outage, in which predictions go on."""
    with backend.predictor.reading():
        return {"ok": True}
