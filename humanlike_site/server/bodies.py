"""Reads a request's body on the event loop, within bounds on its size, its speed and the memory that all may take."""

import asyncio
from typing import Self

from django.conf import settings

from memory.core import limits, metrics
from memory.core.api.asgi import Receive, Scope
from memory.core.api.parser import too_large
from memory.core.errors import Problem, Reason

_MOST_BYTES = 4 * limits.FILE_BYTES
_SMALL_BYTES = 64 * 1024


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes | None:
    """None if the client left."""
    body, declared = bytearray(), int(dict(scope["headers"]).get(b"content-length", 0))
    began, seconds = asyncio.get_running_loop().time(), settings.HUMANLIKE_CLIENT_TIMEOUT
    with BodyBudget() as budget:
        while max(declared, len(body)) <= limit:
            try:
                # Each byte buys time, so a large file on a slow line arrives and a dripping one does not.
                async with asyncio.timeout_at(began + seconds + len(body) / _SMALL_BYTES):
                    message = await receive()
            except TimeoutError:
                metrics.REFUSALS.labels("slow_writer").inc()
                raise Problem(Reason.TIMED_OUT, "The body came too slowly.") from None
            if message["type"] == "http.disconnect":
                return None
            budget.take(len(piece := message.get("body", b"")))
            body += piece
            if not message.get("more_body") and len(body) <= limit:
                return bytes(body)
    raise too_large(limit)


class BodyBudget:
    """A share of the memory that request bodies may take together. A small body always fits."""

    _taken = 0

    def __enter__(self) -> Self:
        self._own = 0
        return self

    def __exit__(self, *error: object) -> None:
        BodyBudget._taken -= self._own

    def take(self, size: int, force: bool = False) -> None:
        self._own += size
        BodyBudget._taken += size
        if BodyBudget._taken > _MOST_BYTES and self._own > _SMALL_BYTES and not force:
            raise busy()


def busy() -> Problem:
    metrics.REFUSALS.labels("busy").inc()
    return Problem(Reason.UNAVAILABLE, "This server is too busy. Try again.", retry_after=2)
