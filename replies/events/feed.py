"""Follows one workspace's log for all of this process's readers, so 500 sockets cost one query."""

import asyncio
import logging
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import takewhile

from django.db import Error as DatabaseError

from memory.core.access.keys import live_keys
from memory.core.access.rights import Access
from memory.core.db.threads import in_thread
from replies.events import log
from replies.events.broadcast import listen
from replies.events.models import Event

logger = logging.getLogger(__name__)
_POLL_SECONDS = 1


class Feed:
    def __init__(self, workspace_id: int) -> None:
        self.workspace_id = workspace_id
        self.keys: Counter[int | None] = Counter()
        self.dead_keys: set[int] = set()
        self.newest: int | None = None
        # By character, or None for all: who sleeps until there is an event for them.
        self._sleepers: defaultdict[str | None, set[asyncio.Future[int]]] = defaultdict(set)
        self._recent: deque[log.Frame] = deque(maxlen=log.PAGE)
        self._woken, self._loop = asyncio.Event(), asyncio.get_running_loop()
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

    @contextmanager
    def sleeper(self, characters: Collection[str] | None) -> Iterator[asyncio.Future[int]]:
        """Is given the last `seq` before an event of these characters. Other characters' events cost it nothing."""
        future, wanted = self._loop.create_future(), [None] if characters is None else characters
        for character in wanted:
            self._sleepers[character].add(future)
        try:
            yield future
        finally:
            for character in wanted:
                self._sleepers[character].remove(future)
                if not self._sleepers[character]:
                    del self._sleepers[character]

    def hand_over(self, events: list[log.Frame]) -> None:
        """Called on the thread that committed them."""
        dead = self._dead_keys()
        self._loop.call_soon_threadsafe(self._take, events, dead)

    async def _follow(self) -> None:
        while True:
            self._woken.clear()
            try:
                if self.newest is None:
                    self.newest = (await in_thread(log.span, self.workspace_id)).newest
                    self._wake(self._sleepers, 0)
                events, dead = await in_thread(self._look, self.newest)
            except DatabaseError as error:
                logger.warning("Cannot read the event log, and will try again: %s", error)
            except Exception:
                # Nothing awaits this task, so its end would leave every reader waiting in silence.
                logger.exception("Reading the event log failed, and will be tried again.")
            else:
                self._take(events, dead, complete=True)
                if len(events) == log.PAGE:
                    continue
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._woken.wait()

    def _look(self, after: int) -> tuple[list[log.Frame], set[int]]:
        events = Event.objects.filter(workspace=self.workspace_id, seq__gt=after).order_by("seq")[: log.PAGE]
        return [log.frame(event) for event in events], self._dead_keys()

    def _dead_keys(self) -> set[int]:
        """Asked after the events exist, so that no key gets one from after it was revoked."""
        return {pk for pk in list(self.keys) if pk} - live_keys(self.workspace_id)

    def _take(self, events: list[log.Frame], dead: set[int], complete: bool = False) -> None:
        if self.newest is None or (events and events[0]["seq"] > self.newest + 1 and not complete):
            self._woken.set()  # Something came in between, and the database has it.
            return
        new = [event for event in events if event["seq"] > self.newest]
        if not dead <= self.dead_keys:
            self.dead_keys |= dead
            self._wake(self._sleepers, self.newest)
        if new:
            self._wake({None, *(event["character_id"] for event in new)}, self.newest)
            self._recent.extend(new)
            self.newest = new[-1]["seq"]

    def _wake(self, characters: Iterable[str | None], quiet_until: int) -> None:
        for character in list(characters):
            for sleeper in self._sleepers.get(character, ()):
                if not sleeper.done():
                    sleeper.set_result(quiet_until)


_feeds: dict[int, Feed] = {}


@asynccontextmanager
async def following(access: Access) -> AsyncIterator[Feed]:
    workspace_id = access.workspace_id
    feed = _feeds[workspace_id] = _feeds.get(workspace_id) or Feed(workspace_id)
    feed.keys[access.key_id] += 1
    # It has just been authenticated: its expiry may have been put off.
    feed.dead_keys.discard(access.key_id or 0)
    log.followers[workspace_id] = feed.hand_over
    try:
        yield feed
    finally:
        feed.keys -= Counter([access.key_id])
        if not feed.keys:
            del log.followers[workspace_id]
            for task in _feeds.pop(workspace_id).tasks:
                task.cancel()
