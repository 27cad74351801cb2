"""Routes that wait are served on the event loop. All others go to Django on a few threads."""

import os
from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "humanlike_site.settings")
_wsgi = get_wsgi_application()

from humanlike_site.bodies import WholeBodies  # noqa: E402
from memory.api.asgi import Receive, Scope, Send, send_json  # noqa: E402
from memory.errors import Problem, Reason  # noqa: E402
from replies.events.poll import poll  # noqa: E402
from replies.events.socket import EventSocket  # noqa: E402

# Three times as fast as Django's ASGI handler, which makes a thread and a connection for each request.
_django = WholeBodies(WSGIMiddleware(cast(Any, _wsgi), workers=4))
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
    else:
        await _django(scope, receive, send)
