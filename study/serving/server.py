"""Listening, and the signals to stop and to take up a new model."""

import asyncio
import ipaddress
import os
import resource
import signal
import socket
from contextlib import suppress

import uvicorn

from study.serving import connections
from study.serving.app import make_app
from study.serving.message_log import Log
from study.serving.served import Served
from trainers.errors import BadInput

TOKEN = "STUDY_TOKEN"
_SECONDS_TO_FINISH = 60


def bound_socket(host: str, port: int, may_be_open: bool) -> socket.socket:
    """Return a socket that is bound to the address, but does not listen yet.

    Refuse an address that other machines can reach, unless a token is set or `may_be_open` is true.
    """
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


def configured(served: Served, log: Log) -> uvicorn.Config:
    """Return uvicorn's configuration for the app, with our limits on connections."""
    return uvicorn.Config(
        make_app(served, os.environ.get(TOKEN), log),
        http=connections.Connection,
        lifespan="off",
        ws="none",
        log_level="warning",
        # A query may hold the token.
        access_log=False,
        limit_concurrency=connections.MOST_CONNECTIONS,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )


def serve(served: Served, bound: socket.socket, log: Log) -> None:
    """Answer requests until SIGTERM or Ctrl-C, and then until the requests in flight have their answers."""
    # The usual 1,024 open files run out before idle connections are dropped, and then the log cannot be opened.
    with suppress(ValueError):
        _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    server = uvicorn.Server(configured(served, log))
    # Once it has stopped, uvicorn raises the signal again for this handler.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))

    async def run() -> None:
        """Run the server, and let SIGHUP load the model again."""
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, served.reload_soon)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
        await server.serve([bound])

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
