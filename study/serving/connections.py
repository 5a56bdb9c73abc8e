"""Dropping the clients that keep the server waiting. uvicorn alone times only the gap after an answer."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_CONNECTIONS = 1000
IDLE_SECONDS, IDLE_SECONDS_WHEN_FULL = 10.0, 1.0
# In that time. A client that sends a byte now and then is idle too.
_FEWEST_BYTES = 1000
_MOST_HEADER_BYTES = 65_536


class Connection(HttpToolsProtocol):
    _timer: asyncio.TimerHandle | None = None
    _header_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_waiting()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        self._header_bytes += len(data)
        super().data_received(data)
        # The parser has no limit, and copies a header's beginning again for each new piece of it.
        if self._header_bytes > _MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers have over {_MOST_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        self._start_waiting()
        if len(self.connections) >= MOST_CONNECTIONS:
            for other in list(self.connections):
                if isinstance(other, Connection) and self.loop.time() - other._since >= IDLE_SECONDS_WHEN_FULL:
                    other._drop_if_idle()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self in self.connections:
            self._start_waiting()

    def _start_waiting(self) -> None:
        self._stop_waiting()
        self._since, self._received, self._unsent = self.loop.time(), 0, self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(IDLE_SECONDS, self._drop_if_idle)

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _drop_if_idle(self) -> None:
        unsent, cycle = self.transport.get_write_buffer_size(), self.cycle
        is_owed_an_answer = self.pipeline or (cycle and not cycle.more_body and not cycle.response_complete)
        if (is_owed_an_answer and not unsent) or self._received + self._unsent - unsent >= _FEWEST_BYTES:
            self._start_waiting()
        else:
            self.connections.discard(self)
            # `close` would wait for the client to read what is unsent.
            self.transport.abort()
