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
from typing import Any
from urllib.parse import unquote_to_bytes

from a2wsgi.wsgi import build_environ

from humanlike_site.server.bodies import BodyBudget, busy, read_body
from humanlike_site.server.notifications import notify_change
from memory.core import limits, metrics
from memory.core.api.asgi import Receive, Scope, Send, send_problem
from memory.core.errors import Problem

_TAKES_FILE = re.compile(
    r"/api/v1/novels/[^/]+/manuscript|/api/v1/imports|/admin/context/novel/.*|/admin/humanlike_site/upload/add/"
)
# Past this, a request is refused at once. It would be answered long after its client had given up.
_MOST_WAITING = 1000
# The key, in the WSGI environment, of the time before the request waited for a thread.
ARRIVED = "humanlike.arrived"


class Bridge:
    def __init__(self, wsgi: Any, threads: int) -> None:
        self._wsgi, self._threads = wsgi, ThreadPoolExecutor(threads, "http")
        self._waiting = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            _check_head(scope)
            if self._waiting >= _MOST_WAITING:
                raise busy()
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
                with BodyBudget() as budget:
                    budget.take(len(body), force=True)
                    start, content = await asyncio.get_running_loop().run_in_executor(
                        self._threads, self._call, scope, body, time.perf_counter()
                    )
            finally:
                self._waiting -= 1
            metrics.BYTES.labels("in").inc(len(body))
            metrics.BYTES.labels("out").inc(len(content))
            if scope["method"] != "GET":
                notify_change()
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
