"""Routes that wait are served on the event loop. All others go to Django on a few threads."""

import os
from typing import Any

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "humanlike_site.settings")
_wsgi = get_wsgi_application()

from humanlike_site.bridge import Bridge  # noqa: E402
from memory.api.asgi import Receive, Scope, Send, send_json  # noqa: E402
from memory.errors import Problem, Reason  # noqa: E402
from replies.events.poll import poll  # noqa: E402
from replies.events.socket import EventSocket  # noqa: E402

_django = Bridge(_wsgi, threads=4)
_WAITING: dict[tuple[str, str], Any] = {
    ("http", "/api/v1/events"): poll,
    ("websocket", "/ws/events"): EventSocket.as_asgi(),
}


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if waiting := _WAITING.get((scope["type"], scope.get("path", ""))):
        await waiting(scope, receive, send)
    elif scope["type"] == "websocket":
        await send_json(
            send, 404, Problem(Reason.NOT_FOUND, "There is no socket here.").body(), "websocket.http"
        )
    elif scope["type"] == "http":
        await _django(scope, receive, send)
