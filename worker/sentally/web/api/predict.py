"""Defines POST /v1/predict."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from sentally.messages.dead_letters import Refused
from sentally.messages.decode import decode
from sentally.web.api.access import TheBackend, json_body, needs
from sentally.web.backend import Backend
from sentally.web.errors import Invalid, TooLarge

MAX_TEXTS = 1000
QUICK_BYTES = 200_000  # a larger body is scored in a thread, so that it holds up no other request

router = APIRouter(tags=["Predictions"], dependencies=[needs("predict")])


class Prediction(BaseModel):
    """Is as on the predictions topic, without the id and the fields that pass through."""

    model_config = ConfigDict(protected_namespaces=())

    label: str | None = Field(description="Null if the model has no evidence about the text.")
    confidence: float
    probabilities: dict[str, float]
    uncertain: bool
    language: str | None
    aspects: dict[str, Any] | None = Field(None, description="Only where aspects are configured.")
    mixed: bool | None = Field(None, description="Only where aspects are configured.")
    model_version: int
    explanation: dict[str, Any] | None = Field(None, description="The phrases `for` and `against` the label.")


class Predictions(BaseModel):
    predictions: list[Prediction]


_REQUEST = {
    "type": "object",
    "required": ["texts"],
    "properties": {
        "texts": {"type": "array", "items": {"type": "string"}, "maxItems": MAX_TEXTS},
        "explain": {"type": "boolean", "description": "By default, as `scoring.explain` says."},
    },
    "examples": [{"texts": ["Stopped working after a week."], "explain": True}],
}


@router.post("/predict", response_model=Predictions, openapi_extra=json_body(_REQUEST))
async def predict(request: Request, backend: TheBackend) -> Response:
    """Scores texts exactly as a worker does at that `model_version`. A title goes on a text's first line."""
    return await answer(backend, await request.body())


async def answer(backend: Backend, body: bytes) -> Response:
    content = _predict(backend, body) if len(body) < QUICK_BYTES else await run_in_threadpool(_predict, backend, body)
    return Response(content, media_type="application/json")


def _predict(backend: Backend, body: bytes) -> bytes:
    try:
        request = decode(body)
    except Refused as refused:
        raise Invalid(f"The body cannot be read: {refused.detail}.") from None
    texts, explain = request.get("texts"), request.get("explain", backend.settings.scoring.explain)
    if type(texts) is not list or not set(map(type, texts)) <= {str} or type(explain) is not bool:
        raise Invalid('The body is not like {"texts": ["…"], "explain": false}.')
    if len(texts) > MAX_TEXTS:
        raise TooLarge(f"A request may have {MAX_TEXTS:,} texts.")
    return b'{"predictions":[%b]}' % b",".join(backend.predictor.encoded(texts, explain=explain))
