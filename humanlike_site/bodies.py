"""Reads a request's body before it gets a thread, so that a slow client cannot hold one."""

from typing import Any

from memory import limits
from memory.api.asgi import Receive, Scope, Send, send_json
from memory.api.parser import too_large
from memory.errors import Problem


class WholeBodies:
    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.application(scope, receive, send)
            return
        headers = dict(scope["headers"])
        try:
            body = await _read(receive, int(headers.get(b"content-length", 0)), limits.JSON_BYTES)
        except Problem as problem:
            await send_json(send, problem.reason.status, problem.body())
            return
        if body is None:
            return
        if b"transfer-encoding" in headers:
            # WSGI reads only as far as Content-Length, which a chunked request lacks.
            scope = {**scope, "headers": [*scope["headers"], (b"content-length", b"%d" % len(body))]}

        async def replay() -> dict[str, Any]:
            return {"type": "http.request", "body": body}

        await self.application(scope, replay, send)


async def _read(receive: Receive, declared: int, limit: int) -> bytes | None:
    """None if the client left."""
    body = bytearray()
    while max(declared, len(body)) <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= limit:
            return bytes(body)
    raise too_large(limit)
