"""Bounds on what stays open: sockets, streams and long polls, and clients that stop reading."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from django.conf import settings

from humanlike_site.server.places import Places
from memory.core import metrics
from memory.core.api.asgi import Receive, Scope, Send

held = Places("sockets, streams and long polls open", "connections")


async def hold(application: Any, scope: Scope, receive: Receive, send: Send) -> None:
    """Raises `Problem` if there is no room."""
    with held.take(scope, settings.HUMANLIKE_CONNECTIONS):
        async with while_read(send) as send_in_time:
            await application(scope, receive, send_in_time)


@asynccontextmanager
async def while_read(send: Send) -> AsyncIterator[Send]:
    """Yields what to send with. The block ends early if the client stops reading, and the server then drops it."""
    try:
        async with asyncio.timeout(None) as patience:
            yield _impatient(send, patience)
    except TimeoutError:
        if not patience.expired():
            raise


def _impatient(send: Send, patience: asyncio.Timeout) -> Send:
    """The server makes a send wait once a client is some 64 KB behind, so nothing piles up here meanwhile."""

    def give_up() -> None:
        metrics.REFUSALS.labels("slow_reader").inc()
        with suppress(RuntimeError):  # It has ended already.
            patience.reschedule(0)

    async def send_in_time(message: Any) -> None:
        timer = asyncio.get_running_loop().call_later(settings.HUMANLIKE_CLIENT_TIMEOUT, give_up)
        try:
            await send(message)
        finally:
            timer.cancel()

    return send_in_time
