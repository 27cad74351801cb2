"""Follows one workspace's log for all of this process's readers, so 500 sockets cost one query."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from itertools import takewhile

from django.db import Error as DatabaseError
from django.utils import timezone

from memory.access.models import ApiKey
from memory.access.rights import Access
from memory.database import in_thread
from replies.events import log
from replies.events.models import Event
from replies.events.waking import listen

logger = logging.getLogger(__name__)
_POLL_SECONDS = 1


class Feed:
    def __init__(self, workspace_id: int) -> None:
        self.workspace_id = workspace_id
        self.keys: Counter[int | None] = Counter()
        self.dead_keys: set[int] = set()
        self.newest: int | None = None
        self.changed = asyncio.Event()
        self._recent: deque[log.Frame] = deque(maxlen=log.PAGE)
        self._woken = asyncio.Event()
        self.tasks = [
            asyncio.create_task(listen(workspace_id, self._woken)),
            asyncio.create_task(self._follow()),
        ]

    def since(self, cursor: int) -> list[log.Frame] | None:
        """None if the feed does not reach back that far, and the reader must ask the database."""
        if self.newest is None:
            return None
        events = list(takewhile(lambda event: event["seq"] > cursor, reversed(self._recent)))[::-1]
        return events if len(events) >= self.newest - cursor else None

    async def _follow(self) -> None:
        while True:
            self._woken.clear()
            try:
                page, dead = await in_thread(_look, self.workspace_id, self.newest, list(self.keys))
            except DatabaseError as error:
                logger.warning("Cannot read the event log, and will try again: %s", error)
            else:
                if (page.cursor, dead) != (self.newest, self.dead_keys):
                    self.newest, self.dead_keys = page.cursor, dead
                    self._recent.extend(page.events)
                    self.changed.set()
                    self.changed = asyncio.Event()
                if len(page.events) == log.PAGE:
                    continue
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._woken.wait()


def _look(workspace_id: int, after: int | None, key_ids: Collection[int | None]) -> tuple[log.Page, set[int]]:
    if after is None:
        page = log.Page([], log.span(workspace_id).newest)
    else:
        rows = Event.objects.filter(workspace=workspace_id, seq__gt=after).order_by("seq")[: log.PAGE]
        events = [log.frame(event) for event in rows]
        page = log.Page(events, events[-1]["seq"] if events else after)
    # Keys are read second, so that none gets an event from after it was revoked.
    keys = {pk for pk in key_ids if pk}
    return page, keys - set(
        ApiKey.objects.live(timezone.now()).filter(pk__in=keys).values_list("pk", flat=True)
    )


_feeds: dict[int, Feed] = {}


@asynccontextmanager
async def following(access: Access) -> AsyncIterator[Feed]:
    workspace_id = access.workspace_id
    feed = _feeds[workspace_id] = _feeds.get(workspace_id) or Feed(workspace_id)
    feed.keys[access.key_id] += 1
    try:
        yield feed
    finally:
        feed.keys -= Counter([access.key_id])
        if not feed.keys:
            for task in _feeds.pop(workspace_id).tasks:
                task.cancel()
