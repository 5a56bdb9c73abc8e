"""The routes."""

import hmac
import json
import time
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
from study.serving.message_log import Log
from study.serving.metrics import Metrics
from study.serving.served import Served
from trainers.errors import BadInput, unknown_name

MOST_BYTES = 1_000_000
MOST_TEXTS = 1_000
MOST_CANDIDATES = 200_000
_BEARER = HTTPBearer(auto_error=False)


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    texts: list[str] = Field(max_length=MOST_TEXTS)
    allowed: list[str] | None = Field(None, description="The intents that are valid now. By default, all.")
    top: int = Field(SHOWN, ge=1, strict=True, description="How many candidates each prediction has.")


class Predictions(BaseModel):
    predictions: list[Prediction]
    model: str = Field(description="The digest of the model that answered.")


class RasaMessage(BaseModel):
    """Other fields are ignored, as Rasa's versions send different ones."""

    text: str | None
    """Rasa sends null for a message without a text."""
    message_id: str | None = None
    token: str | None = None


def _json(content: object, status: int = 200) -> Response:
    """Return a JSON response. It is in ASCII, as a text may hold half of a character."""
    return Response(json.dumps(content), status, media_type="application/json")


def make_app(served: Served, token: str | None, log: Log) -> FastAPI:
    """Build the app with all its routes. With a token, every route that answers texts or gives metrics asks for it."""
    app = FastAPIOffline(title="study", summary="Names a text's intent, or none.", redoc_url=None)
    metrics = served.metrics
    app.add_middleware(_Measured, metrics=metrics)

    def authorise(request: Request, in_body: str | None = None) -> None:
        """Refuse a request that lacks the server's token, if it has one.

        The token may also be in the body, where Rasa's client puts it, or in the query, where Rasa's server takes it.
        """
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
        log(predictions, model.digest)
        return predictions

    secured: Any = [Security(_BEARER)] if token else []

    @app.post("/predict", response_model=Predictions, dependencies=secured)
    async def predict(body: Texts, request: Request) -> Response:
        """Return one prediction for each text, in order."""
        authorise(request)
        if len(body.texts) * min(body.top, len(served.model.intents)) > MOST_CANDIDATES:
            raise HTTPException(422, f"That is over {MOST_CANDIDATES:,} candidates. Lower top, or send fewer texts.")
        model = served.model
        predictions = await answers(model, body.texts, allowed=body.allowed, top=body.top)
        return _json({"predictions": [prediction.as_dict() for prediction in predictions], "model": model.digest})

    @app.post("/model/parse", dependencies=secured)
    async def parse(body: RasaMessage, request: Request) -> Response:
        """Answer one text by Rasa's NLU protocol. A text of no known intent is `nlu_fallback`."""
        authorise(request, body.token)
        if button := rasa.pressed(body.text or ""):
            return _json(button)
        model = served.model
        (prediction,) = await answers(model, [body.text or ""], allowed=None, top=SHOWN)
        return _json(rasa.predicted(prediction, model.out_of_scope_intent) | {"model": model.digest})

    # Load balancers often ask with HEAD.
    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, str]:
        """Say that the server is ready, and which model it has. It listens only once the model has answered."""
        return {"status": "ok", "model": served.model.digest}

    @app.get("/metrics", dependencies=secured)
    async def show_metrics(request: Request) -> Response:
        """Return the metrics for Prometheus."""
        authorise(request)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(RequestValidationError)
    async def refuse(request: Request, error: RequestValidationError) -> Response:
        """Say briefly what is wrong with a request's body. FastAPI's own answer would repeat the body."""
        unknown_fields = [fault["loc"][-1] for fault in error.errors() if fault["type"] == "extra_forbidden"]
        if unknown_fields and unknown_fields[0]:
            return _json({"detail": str(unknown_name("field", unknown_fields[0][:60], Texts.model_fields))}, 422)
        fault = error.errors()[0]
        hint = " Send JSON, with 'Content-Type: application/json'." if isinstance(error.body, bytes) else ""
        return _json({"detail": f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.{hint}"}, 422)

    return app


class _Measured:
    """This middleware counts and times requests, and stops reading a body at the limit."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request to the app, and record its route, its status and its time."""
        start = time.perf_counter()
        size = 0
        status = 500

        async def limited() -> Message:
            """Receive the next piece of the request, and refuse it once the body is over the limit."""
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MOST_BYTES:
                raise HTTPException(413, f"The body has over {MOST_BYTES:,} bytes. Send fewer texts at a time.")
            return message

        async def watched(message: Message) -> None:
            """Send a piece of the response, and note its status."""
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, limited, watched)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self.metrics.requests.labels(route, status).inc()
            self.metrics.seconds.labels(route).observe(time.perf_counter() - start)
