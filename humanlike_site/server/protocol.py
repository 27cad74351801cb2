"""uvicorn's HTTP protocol, with the limits that it lacks: on the size of a request's head, and its time."""

import asyncio
from typing import Any

from django.conf import settings
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from memory.core import metrics

_MOST_HEAD_BYTES = 64 * 1024


class HttpProtocol(HttpToolsProtocol):
    _deadline: asyncio.TimerHandle | None = None
    # None while a body is being read.
    _head_bytes: int | None = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._expect_a_head(0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_expecting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > _MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's line and headers are over 64 KB.")

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._stop_expecting()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.cycle.response_complete:  # Or else another request is in the pipeline.
            self._expect_a_head(self.timeout_keep_alive)

    def _expect_a_head(self, idle_seconds: float) -> None:
        self._stop_expecting()
        self._deadline = self.loop.call_later(idle_seconds + settings.HUMANLIKE_CLIENT_TIMEOUT, self._give_up)

    def _stop_expecting(self) -> None:
        if self._deadline:
            self._deadline.cancel()

    def _give_up(self) -> None:
        if not self.transport.is_closing():
            metrics.REFUSALS.labels("slow_writer").inc()
            self.transport.close()
