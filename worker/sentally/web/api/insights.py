"""Defines GET /v1/insights."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter
from starlette.exceptions import HTTPException

from sentally import clock
from sentally.offline.insights.reviews import NoInsights
from sentally.offline.report.insights_page import insights_body
from sentally.web.api.access import TheBackend, needs

router = APIRouter(tags=["Insights"], dependencies=[needs("label")])


@dataclass
class Analysis:
    """`insights` is as from `sentally insights --json`, and `html` is the same for people."""

    time: str
    title: str
    insights: dict[str, Any]
    html: str


@dataclass
class Insights:
    """While `up_to_date` is false, `analysis` is older or null, and a newer one is being computed: ask again."""

    analysis: Analysis | None
    up_to_date: bool


@router.get("/insights")
def get_insights(backend: TheBackend) -> Insights:
    """Says what the recent reviews complain about, and what is rising."""
    try:
        found, up_to_date = backend.insights.get()
    except NoInsights as error:
        raise HTTPException(HTTPStatus.CONFLICT, str(error)) from None
    with backend.labels() as store:
        if not found or found.erasures != len(store.erasures()):
            return Insights(None, False)
    report = found.report
    analysis = Analysis(clock.format_time(found.time), report.title, report.to_json(), insights_body(report))
    return Insights(analysis, up_to_date)
