"""`GET /api/v1/events`: the long poll."""

import asyncio
import math
from contextlib import suppress

from rest_framework import serializers

from memory.core.api.asgi import (
    Receive,
    Scope,
    Send,
    first_of,
    problem_from,
    send_json,
    send_problem,
    until_disconnected,
)
from memory.core.db.threads import in_thread
from memory.core.errors import Problem, Reason
from replies.events.consumers import ConsumerLease
from replies.events.feed import Feed, following
from replies.events.log import PAGE, Frame, Page
from replies.events.reader import Reader, StreamQuery, Subscription


class PollQuery(StreamQuery):
    wait = serializers.FloatField(
        min_value=0, max_value=60, default=0, help_text="Seconds to wait for an event."
    )
    limit = serializers.IntegerField(min_value=1, max_value=PAGE, default=PAGE)

    def validate_wait(self, seconds: float) -> float:
        if math.isnan(seconds):
            raise serializers.ValidationError("Must be a number of seconds.")
        return seconds


async def poll(scope: Scope, receive: Receive, send: Send) -> None:
    try:
        if scope["method"] != "GET":
            raise Problem(Reason.METHOD_NOT_ALLOWED, f'Method "{scope["method"]}" not allowed.')
        subscription = await in_thread(Subscription.of, scope, PollQuery)
        page = await first_of(_answer(subscription), until_disconnected(receive))
    except Exception as error:
        await send_problem(send, problem_from(error))
    else:
        if page:
            await send_json(send, page._asdict())


async def _answer(subscription: Subscription) -> Page:
    deadline = asyncio.get_running_loop().time() + subscription.query["wait"]
    async with following(subscription.access) as feed:
        if "consumer" in subscription.query:
            return await _answer_in_turn(subscription, feed, deadline)
        reader = Reader(subscription, feed, await in_thread(subscription.start))
        return Page(await _wait(reader, deadline), reader.cursor)


async def _answer_in_turn(subscription: Subscription, feed: Feed, deadline: float) -> Page:
    lease, offered = await in_thread(ConsumerLease, subscription, is_poll=True), False
    try:
        if not await lease.try_acquire():
            try:
                async with asyncio.timeout_at(deadline):
                    await lease.acquire(feed)
            except TimeoutError:
                return Page([], lease.cursor)
        reader = Reader(subscription, feed, lease.cursor)
        events = await first_of(_wait(reader, deadline), lease.keep())
        if events is None:
            return Page([], lease.cursor)
        await in_thread(lease.offer if events else lease.acknowledge, reader.cursor)
        offered = bool(events)
        return Page(events, reader.cursor)
    finally:
        if not offered:
            await in_thread(lease.release)


async def _wait(reader: Reader, deadline: float) -> list[Frame]:
    if not (events := await reader.read()):
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                events = await reader.next()
    if len(events) > (limit := reader.subscription.query["limit"]):
        reader.cursor = events[limit - 1]["seq"]
    return events[:limit]
