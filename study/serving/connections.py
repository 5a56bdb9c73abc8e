"""Dropping the clients that keep the server waiting. uvicorn alone times only the gap after an answer."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_CONNECTIONS = 1000
IDLE_SECONDS = 10.0
IDLE_SECONDS_WHEN_FULL = 1.0
# A client must move this many bytes in that time. One that sends a byte now and then is idle too.
_FEWEST_BYTES = 1000
_MOST_HEADER_BYTES = 65_536


class Connection(HttpToolsProtocol):
    """This is an HTTP connection that is dropped if its client is idle, or sends too many headers."""

    _timer: asyncio.TimerHandle | None = None
    _header_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_waiting()

    def data_received(self, data: bytes) -> None:
        """Count and parse the bytes, and refuse the request once its headers are too long."""
        self._received += len(data)
        self._header_bytes += len(data)
        super().data_received(data)
        # The parser has no limit, and copies a header's beginning again for each new piece of it.
        if self._header_bytes > _MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers have over {_MOST_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        """Start the wait for the body. If the server is full, drop idle connections to make room."""
        self._header_bytes = 0
        self._start_waiting()
        if len(self.connections) >= MOST_CONNECTIONS:
            for other in list(self.connections):
                if isinstance(other, Connection) and self.loop.time() - other._since >= IDLE_SECONDS_WHEN_FULL:
                    other._drop_if_idle()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        """Take a piece of the body, whose bytes do not count as headers."""
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        """Start the wait for the client's next request."""
        super().on_response_complete()
        if self in self.connections:
            self._start_waiting()

    def _start_waiting(self) -> None:
        """Start the timer for idleness again, and count the bytes that move from now on."""
        self._stop_waiting()
        self._since = self.loop.time()
        self._received = 0
        self._unsent = self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(IDLE_SECONDS, self._drop_if_idle)

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _drop_if_idle(self) -> None:
        """Drop the connection, unless the client waits for our answer or has lately moved enough bytes."""
        unsent = self.transport.get_write_buffer_size()
        cycle = self.cycle
        is_owed_an_answer = self.pipeline or (cycle and not cycle.more_body and not cycle.response_complete)
        moved = self._received + self._unsent - unsent
        if (is_owed_an_answer and not unsent) or moved >= _FEWEST_BYTES:
            self._start_waiting()
        else:
            self.connections.discard(self)
            # `close` would wait for the client to read what is unsent.
            self.transport.abort()
