"""The routes."""

import hmac
import json
import time
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, ConfigDict, Field
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from study.model.messages.question import SHOWN
from study.model.model import Model
from study.model.prediction import Prediction
from study.serving import rasa
from study.serving.batching import Overloaded
from study.serving.metrics import Metrics
from study.serving.served import Served
from trainers.errors import BadInput, unknown_name

MOST_BYTES, MOST_TEXTS, MOST_CANDIDATES = 1_000_000, 1_000, 200_000
_BEARER = HTTPBearer(auto_error=False)


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    texts: list[str] = Field(max_length=MOST_TEXTS)
    allowed: list[str] | None = Field(None, description="The intents that are valid now. By default, all.")
    top: int = Field(SHOWN, ge=1, strict=True, description="How many candidates each prediction has.")


class Predictions(BaseModel):
    predictions: list[Prediction]


class RasaMessage(BaseModel):
    """Other fields are ignored, as Rasa's versions send different ones."""

    text: str | None
    """Rasa sends null for a message without a text."""
    message_id: str | None = None
    token: str | None = None


def _json(content: object, status: int = 200) -> Response:
    """In ASCII, as a text may hold half of a character."""
    return Response(json.dumps(content), status, media_type="application/json")


def make_app(served: Served, token: str | None, log: Callable[[list[Prediction]], object]) -> FastAPI:
    app = FastAPIOffline(title="study", summary="Names a text's intent, or none.", redoc_url=None)
    metrics = served.metrics
    app.add_middleware(_Measured, metrics=metrics)

    def authorise(request: Request, in_body: str | None = None) -> None:
        """Rasa's client puts the token in the body, and its server takes it in the query."""
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = (bearer if scheme.lower() == "bearer" else None) or in_body or request.query_params.get("token", "")
        if token and not hmac.compare_digest(given.encode(errors="replace"), token.encode(errors="replace")):
            raise HTTPException(401, "Send the token as 'Authorization: Bearer TOKEN'.", {"WWW-Authenticate": "Bearer"})

    async def answers(model: Model, texts: list[str], **question: Any) -> list[Prediction]:
        """Answer with one model throughout, even if the server takes up another meanwhile."""
        try:
            predictions = await served.batcher.answer(model, texts, **question)
        except Overloaded:
            raise HTTPException(503, "Too many texts are waiting. Try again.", {"Retry-After": "1"}) from None
        except BadInput as error:
            raise HTTPException(422, str(error).encode(errors="replace").decode()) from None
        metrics.count(predictions)
        log(predictions)
        return predictions

    secured: Any = [Security(_BEARER)] if token else []

    @app.post("/predict", response_model=Predictions, dependencies=secured)
    async def predict(body: Texts, request: Request) -> Response:
        """One prediction for each text, in order."""
        authorise(request)
        if len(body.texts) * min(body.top, len(served.model.intents)) > MOST_CANDIDATES:
            raise HTTPException(422, f"That is over {MOST_CANDIDATES:,} candidates. Lower top, or send fewer texts.")
        predictions = await answers(served.model, body.texts, allowed=body.allowed, top=body.top)
        return _json({"predictions": [prediction.as_dict() for prediction in predictions]})

    @app.post("/model/parse", dependencies=secured)
    async def parse(body: RasaMessage, request: Request) -> Response:
        """Rasa's NLU protocol. A text of no known intent is `nlu_fallback`."""
        authorise(request, body.token)
        if button := rasa.pressed(body.text or ""):
            return _json(button)
        model = served.model
        (prediction,) = await answers(model, [body.text or ""], allowed=None, top=SHOWN)
        return _json(rasa.predicted(prediction, model.out_of_scope_intent))

    # Load balancers often ask with HEAD.
    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, str]:
        """The server listens only once the model has answered."""
        return {"status": "ok", "model": served.model.digest}

    @app.get("/metrics", dependencies=secured)
    async def show_metrics(request: Request) -> Response:
        """For Prometheus."""
        authorise(request)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(RequestValidationError)
    async def refuse(request: Request, error: RequestValidationError) -> Response:
        """FastAPI's own answer would repeat the body."""
        if unknown := next((each["loc"][-1] for each in error.errors() if each["type"] == "extra_forbidden"), None):
            return _json({"detail": str(unknown_name("field", unknown[:60], Texts.model_fields))}, 422)
        fault = error.errors()[0]
        hint = " Send JSON, with 'Content-Type: application/json'." * isinstance(error.body, bytes)
        return _json({"detail": f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.{hint}"}, 422)

    return app


class _Measured:
    """Counts and times requests, and stops reading a body at the limit."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, size, status = time.perf_counter(), 0, 500

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MOST_BYTES:
                raise HTTPException(413, f"The body has over {MOST_BYTES:,} bytes. Send fewer texts at a time.")
            return message

        async def watched(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, limited, watched)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self.metrics.requests.labels(route, status).inc()
            self.metrics.seconds.labels(route).observe(time.perf_counter() - start)
