"""Named consumers, each owned by one key. The lease is a row, so it holds across processes with no broker."""

import asyncio
import logging
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone

from memory.core.access.keys import live_keys
from memory.core.access.models import ApiKey, Right
from memory.core.access.rights import Access
from memory.core.db import leases
from memory.core.db.threads import in_thread
from memory.core.errors import Problem, Reason
from replies.events import log
from replies.events.feed import Feed
from replies.events.models import Consumer
from replies.events.reader import Subscription, check_key

logger = logging.getLogger(__name__)
LEASE = timedelta(seconds=6)
# How long a poller has to come back with its cursor before another gets the same events.
HANDLING_TIME = timedelta(seconds=15)
_STAND_BY_SECONDS = 0.2


def consumers_of(access: Access) -> QuerySet[Consumer]:
    """Those that the key may see. An orphan is left out once its position has been copied."""
    copies = Consumer.objects.filter(
        workspace=access.workspace_id,
        name=OuterRef("name"),
        characters=OuterRef("characters"),
        pk__gt=OuterRef("pk"),
    )
    return _within_reach(access).filter(Q(key__in=live_keys(access.workspace_id)) | ~Exists(copies))


@transaction.atomic
def delete_consumer(access: Access, name: str) -> None:
    """Deletes the key's own consumers of this name, and the orphans, from which it would start again."""
    access.require(Right.WRITE)
    if not (named := list(_within_reach(access).filter(name=name))):
        raise Problem.missing("consumer", name)
    allowed = [consumer.pk for consumer in named if consumer.key_id == access.key_id or consumer.is_orphan]
    if not allowed:
        raise _in_use(named[0])
    Consumer.objects.filter(pk__in=allowed).delete()


def _within_reach(access: Access) -> QuerySet[Consumer]:
    rows = Consumer.objects.filter(workspace=access.workspace_id).select_related("key").order_by("name", "pk")
    if access.characters is None:
        return rows
    return rows.filter(characters__in=[*access.characters, _joined(access.characters)]).exclude(characters="")


def _own_consumer(subscription: Subscription, start: int) -> Consumer:
    """The key's consumer. A new one begins where the orphans of its name stopped, or else at `start`."""
    access = subscription.access
    identity = {
        "workspace_id": access.workspace_id,
        "name": subscription.query["consumer"],
        "characters": _joined(subscription.characters),
    }
    named = Consumer.objects.filter(**identity)
    if own := named.filter(key=access.key_id).first():
        return own
    others = list(named.exclude(key=access.key_id).select_related("key").order_by("-pk"))
    # We cannot tell which key is the bot's. So an orphan is copied, never moved, and any key that existed
    # before another's copy was made may still have its own.
    key = ApiKey.objects.get(pk=access.key_id or 0)
    orphans = [other for other in others if other.is_orphan]
    live = [other for other in others if other not in orphans]
    for other in live:
        if not orphans or other.created_at < key.created_at:
            raise _in_use(other)
    cursors = [orphan.cursor for orphan in orphans if not _was_replaced(orphan, orphans, key)]
    own, is_new = Consumer.objects.get_or_create({"cursor": min(cursors, default=start)}, key=key, **identity)
    if is_new and live:
        logger.warning(
            "The keys %s each have a copy of the consumer %r, and each gets every event. "
            "If they are replicas of one bot, give them one key, or every chunk is sent more than once.",
            ", ".join([key.prefix, *(other.key.prefix for other in live if other.key)]),
            own.name,
        )
    return own


def _was_replaced(orphan: Consumer, orphans: list[Consumer], key: ApiKey) -> bool:
    """Another took over from it before `key` existed. To go back to it would send what that one has sent."""
    ends = [at for at in (orphan.key.revoked_at, orphan.key.expires_at) if at] if orphan.key else []
    ended_at = min(ends, default=orphan.created_at)
    return any(other.pk > orphan.pk and ended_at <= other.created_at < key.created_at for other in orphans)


def _in_use(consumer: Consumer) -> Problem:
    assert consumer.key
    # Short enough for a websocket's close frame.
    message = (
        f"It belongs to the key {consumer.key.prefix}. Choose another name, or revoke that key to take over."
    )
    return Problem.at("consumer", message, Reason.IN_USE)


def free_leases() -> None:
    Consumer.objects.update(holder="", lease_until=None, offered=None)


class ConsumerLease:
    """One reader's claim on a consumer. A poll's `after` acknowledges. A socket's only starts a new consumer."""

    def __init__(self, subscription: Subscription, is_poll: bool = False) -> None:
        workspace_id, self._after = subscription.access.workspace_id, subscription.query.get("after")
        span = log.span(workspace_id)
        with transaction.atomic():
            consumer = _own_consumer(subscription, span.newest if self._after is None else self._after)
            if not is_poll and consumer.cursor >= span.pruned:
                self._after = None
            self.cursor = max(consumer.cursor, self._after or 0)
            log.span(workspace_id).check(self.cursor)
            self._row = Consumer.objects.filter(pk=consumer.pk)
            if self.cursor > consumer.cursor:
                self.acknowledge(self.cursor)
        self._subscription, self._token = subscription, secrets.token_hex(16)
        self._lease = leases.Lease(self._row, "lease_until", LEASE, holder={"holder": self._token})

    async def acquire(self, feed: Feed) -> None:
        """Stands by until no other reader holds the consumer. Then `cursor` is where to go on from."""
        while not await self.try_acquire():
            check_key(self._subscription, feed)
            await asyncio.sleep(_STAND_BY_SECONDS)

    async def try_acquire(self) -> bool:
        taking = asyncio.ensure_future(in_thread(self._take))
        try:
            return await asyncio.shield(taking)
        except asyncio.CancelledError:
            # The thread goes on, and must not take the lease after the caller has released it.
            await taking
            raise

    async def keep(self) -> None:
        """Renews the lease, and returns once it cannot be sure of holding it."""
        while True:
            await asyncio.sleep(LEASE.total_seconds() / 4)
            try:
                async with asyncio.timeout(LEASE.total_seconds() / 2):
                    if not await in_thread(self._lease.renew):
                        return
            except TimeoutError:
                return

    def acknowledge(self, seq: int) -> None:
        self._row.update(cursor=Greatest("cursor", seq))

    def offer(self, cursor: int) -> None:
        self._lease.renew(HANDLING_TIME, offered=cursor)

    def release(self) -> None:
        self._lease.release(holder="", offered=None)

    def _take(self) -> bool:
        free = Q(lease_until=None) | Q(lease_until__lt=timezone.now()) | Q(holder=self._token)
        if self._after is not None:
            free |= Q(offered__lte=self._after)
        taken = self._lease.acquire(free, offered=None)
        if (consumer := self._row.first()) is None:
            raise Problem.missing("consumer", self._subscription.query["consumer"])
        self.cursor = consumer.cursor
        return taken


def _joined(characters: frozenset[str] | None) -> str:
    return "/".join(sorted(characters or ()))
