"""Bounds on what stays open: sockets and long polls, and clients that stop reading."""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import Any

from django.conf import settings

from memory.core import metrics
from memory.core.api.asgi import Receive, Scope, Send, authorization_of, send_problem
from memory.core.errors import Problem, Reason

# By the key that was shown, right or wrong.
held: Counter[int] = Counter()


async def hold(application: Any, scope: Scope, receive: Receive, send: Send) -> None:
    key = hash(tuple(authorization_of(scope).split()[1:]))
    if refusal := _refusal(key):
        metrics.REFUSALS.labels("connections").inc()
        await send_problem(send, refusal, scope["type"])
        return
    held[key] += 1
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as patience:
                await application(scope, receive, _impatient(send, patience))
    finally:
        held[key] -= 1
        if not held[key]:
            del held[key]


def _refusal(key: int) -> Problem | None:
    most = settings.HUMANLIKE_CONNECTIONS
    # Half, so that one key cannot shut the others out.
    if held[key] >= most // 2:
        return Problem(
            Reason.RATE_LIMITED, f"This key has {most // 2:,} sockets and long polls open.", retry_after=5
        )
    if held.total() >= most:
        return Problem(
            Reason.UNAVAILABLE, "This server has too many sockets and long polls open.", retry_after=5
        )
    return None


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
