"""Serves Django's WSGI handler from the event loop, with one hop to a thread for each request.

Django's ASGI handler makes a thread and a connection for every request, and is three times slower.
Bodies are read and written on the loop, so a slow client never holds a thread.
"""

import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from typing import Any, Self
from urllib.parse import unquote_to_bytes

from a2wsgi.wsgi import build_environ
from django.conf import settings

from humanlike_site.monitoring.middleware import ARRIVED
from memory import limits, metrics
from memory.api.asgi import Receive, Scope, Send, send_problem
from memory.api.parser import too_large
from memory.errors import Problem, Reason
from memory.pulse import pulse

_TAKES_FILE = re.compile(
    r"/api/v1/novels/[^/]+/manuscript|/api/v1/imports|/admin/context/novel/.*|/admin/humanlike_site/upload/add/"
)
# Past these, a request is refused at once. It would be answered long after its client had given up.
_MOST_WAITING = 1000
_MOST_BYTES = 4 * limits.FILE_BYTES
_SMALL_BYTES = 64 * 1024


class Bridge:
    def __init__(self, wsgi: Any, threads: int) -> None:
        self._wsgi, self._threads = wsgi, ThreadPoolExecutor(threads, "http")
        self._waiting = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            _check_head(scope)
            if self._waiting >= _MOST_WAITING:
                raise _busy()
            body = await read_body(
                scope,
                receive,
                limits.FILE_BYTES if _TAKES_FILE.fullmatch(scope["path"]) else limits.JSON_BYTES,
            )
        except Problem as problem:
            await send_problem(send, problem)
            return
        if body is not None:
            self._waiting += 1
            try:
                with _Room() as room:
                    room.take(len(body), force=True)
                    start, content = await asyncio.get_running_loop().run_in_executor(
                        self._threads, self._call, scope, body, time.perf_counter()
                    )
            finally:
                self._waiting -= 1
            metrics.BYTES.labels("in").inc(len(body))
            metrics.BYTES.labels("out").inc(len(content))
            if scope["method"] != "GET":
                pulse()
            await send(start)
            await send({"type": "http.response.body", "body": content})

    def _call(self, scope: Any, body: Any, arrived: float) -> tuple[dict[str, Any], bytes]:
        start: dict[str, Any] = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            start["status"] = int(status[:3])
            start["headers"] = [
                (name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers
            ]

        # A chunked request has no Content-Length, and WSGI reads no further than that.
        environ = {
            **build_environ(scope, body),
            ARRIVED: arrived,
            "wsgi.input": BytesIO(body),
            "CONTENT_LENGTH": str(len(body)),
        }
        with closing(self._wsgi(environ, start_response)) as response:
            return start, b"".join(response)


def _check_head(scope: Scope) -> None:
    """What Django would misread, or fail on before any of its error handling."""
    path = scope.get("raw_path") or b""
    if b"%2f" in path.lower():
        raise Problem.at("path", "An id has no '/', even an encoded one.")
    try:
        unquote_to_bytes(path).decode()
    except UnicodeDecodeError:
        raise Problem.at("path", "Is not UTF-8.") from None
    if b"*" in dict(scope["headers"]).get(b"content-type", b"").partition(b";")[2].partition(b"boundary")[0]:
        raise Problem.at("Content-Type", "Takes no encoded parameter.")


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes | None:
    """None if the client left."""
    body, declared = bytearray(), int(dict(scope["headers"]).get(b"content-length", 0))
    began, seconds = asyncio.get_running_loop().time(), settings.HUMANLIKE_CLIENT_TIMEOUT
    with _Room() as room:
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
            room.take(len(piece := message.get("body", b"")))
            body += piece
            if not message.get("more_body") and len(body) <= limit:
                return bytes(body)
    raise too_large(limit)


class _Room:
    """A share of the memory that request bodies may take together. A small body always fits."""

    _taken = 0

    def __enter__(self) -> Self:
        self._own = 0
        return self

    def __exit__(self, *error: object) -> None:
        _Room._taken -= self._own

    def take(self, size: int, force: bool = False) -> None:
        self._own += size
        _Room._taken += size
        if _Room._taken > _MOST_BYTES and self._own > _SMALL_BYTES and not force:
            raise _busy()


def _busy() -> Problem:
    metrics.REFUSALS.labels("busy").inc()
    return Problem(Reason.UNAVAILABLE, "This server is too busy. Try again.", retry_after=2)
