"""One client's place in the log. The websocket and the long poll both read through it."""

import asyncio
from dataclasses import dataclass
from typing import Any, Self

from django.http import QueryDict
from rest_framework import serializers

from memory.core.access.keys import admit
from memory.core.access.models import Right
from memory.core.access.rights import Access
from memory.core.api.asgi import authorization_of, check_origin
from memory.core.api.fields import Ref
from memory.core.api.serializers import StrictSerializer
from memory.core.api.views import read_query
from memory.core.db.threads import in_thread
from memory.core.errors import Problem, Reason
from replies.events import log
from replies.events.feed import Feed


class StreamQuery(StrictSerializer):
    after = serializers.IntegerField(
        min_value=0,
        max_value=2**63 - 1,
        required=False,
        help_text="The last `seq` handled. Left out: from now.",
    )
    character = Ref(required=False, help_text="Only this character's events.")
    consumer = Ref(
        required=False,
        help_text="The server keeps this name's cursor for this key, and serves one reader at a time.",
    )


@dataclass(frozen=True)
class Subscription:
    access: Access
    characters: frozenset[str] | None
    query: dict[str, Any]

    @classmethod
    def of(cls, scope: dict[str, Any], serializer: type[StreamQuery]) -> Self:
        """Authenticates an ASGI request."""
        check_origin(scope)
        access = admit(authorization_of(scope))
        access.require(Right.READ)
        if access.characters == frozenset():
            raise Problem(Reason.FORBIDDEN, "This key is limited to novels, which have no events.")
        query = read_query(serializer, QueryDict(scope["query_string"]))
        if "character" not in query:
            return cls(access, access.characters, query)
        access.require_character(query["character"])
        return cls(access, frozenset([query["character"]]), query)

    def start(self) -> int:
        """The cursor of a reader that is no named consumer."""
        span = log.span(self.access.workspace_id)
        cursor: int = self.query.get("after", span.newest)
        span.check(cursor)
        return cursor


class Reader:
    def __init__(self, subscription: Subscription, feed: Feed, cursor: int) -> None:
        self.subscription, self.feed, self.cursor = subscription, feed, cursor
        # A replay comes from the database, since the feed's copy may predate an erasure.
        self._caught_up = False
        self._sleeper: asyncio.Future[int] | None = None

    async def read(self) -> list[log.Frame]:
        """What has happened since the last call. It does not wait."""
        access, characters = self.subscription.access, self.subscription.characters
        events = self.feed.since(self.cursor) if self._caught_up else None
        if events is None:
            events, self.cursor = await in_thread(log.read, access.workspace_id, self.cursor, characters)
            self._caught_up = len(events) < log.PAGE
        elif events:
            self.cursor = events[-1]["seq"]
        check_key(self.subscription, self.feed)
        return [event for event in events if characters is None or event["character_id"] in characters]

    async def next(self) -> list[log.Frame]:
        """Waits for at least one event. Safe to cancel."""
        while True:
            if events := await self.read():
                return events
            if self._caught_up and self.cursor >= (self.feed.newest or 0):
                with self.feed.sleeper(self.subscription.characters) as self._sleeper:
                    try:
                        await asyncio.shield(self._sleeper)
                    finally:
                        self.cursor, self._sleeper = self.passed, None

    @property
    def passed(self) -> int:
        """The cursor, moved past the events that it has slept through."""
        if self._sleeper is None:
            return self.cursor
        return max(self.cursor, self._sleeper.result() if self._sleeper.done() else self.feed.newest or 0)


def check_key(subscription: Subscription, feed: Feed) -> None:
    if subscription.access.key_id in feed.dead_keys:
        raise Problem(Reason.UNAUTHENTICATED, "This key was revoked, or has expired.")
