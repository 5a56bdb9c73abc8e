"""Listening, logging and stopping."""

import ipaddress
import json
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import uvicorn

from study.model.model import Model
from study.model.prediction import Prediction
from study.serving.app import make_app
from study.text import warn
from trainers.common.files import writing
from trainers.errors import BadInput

TOKEN = "STUDY_TOKEN"
_MOST_CONNECTIONS = 1000
_SECONDS_TO_FINISH = 60


def bound_socket(host: str, port: int, may_be_open: bool) -> socket.socket:
    """It does not listen yet."""
    try:
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if not (ipaddress.ip_address(address[0]).is_loopback or os.environ.get(TOKEN) or may_be_open):
            raise BadInput(f"Other machines can reach {host}. Set {TOKEN} to a secret, or add --no-token.")
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
        return bound
    except (OSError, UnicodeError) as error:
        raise BadInput(f"Cannot listen on {host}, port {port} ({error}). Choose another --host or --port.") from None


def message_log(path: Path | None) -> Callable[[list[Prediction]], object]:
    if path is None:
        return len
    if path.suffix.lower() != ".jsonl":
        raise BadInput("The log is JSON Lines. Give --log a name that ends in .jsonl.")

    def append(predictions: list[Prediction]) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        rows = ({"time": now, "text": p.text, "predicted": p.intent, "confidence": p.confidence} for p in predictions)
        # Opened each time, so that it can be moved away, and readable only by its owner.
        with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write("".join(f"{json.dumps(row)}\n" for row in rows).encode())

    def append_or_warn(predictions: list[Prediction]) -> None:
        try:
            append(predictions)
        except OSError as error:
            warn(f"Cannot write {path}: {error.strerror}. The answer was still given.")

    with writing(path):
        append([])
    return append_or_warn


def serve(model: Model, bound: socket.socket, log: Callable[[list[Prediction]], object]) -> None:
    """Until SIGTERM or Ctrl-C, and then until the requests in flight have their answers."""
    config = uvicorn.Config(
        make_app(model, os.environ.get(TOKEN), log),
        lifespan="off",
        ws="none",
        log_level="warning",
        # A query may hold the token.
        access_log=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    # Once it has stopped, uvicorn raises the signal again for this handler.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    with suppress(KeyboardInterrupt):
        server.run([bound])
