"""What is waiting to be sent to webhooks."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Count, Min, Q, QuerySet

from memory.core import jobs
from memory.core.db.prepared import Prepared, insert
from replies.events.models import Event
from replies.webhooks.models import Dispatch, Webhook

_enabled_in = Prepared(
    lambda workspace: Webhook.objects.filter(workspace=workspace, enabled=True).values_list("pk", "character")
)
_count_ready = Prepared(
    lambda webhook, now: (
        Dispatch.objects.filter(webhook=webhook, next_at__isnull=False, next_at__lte=now)
        .values_list("webhook")
        .annotate(Count("pk"))
    )
)


def queue_for_webhooks(workspace_id: int, events: Sequence[Event]) -> None:
    for pk, character in _enabled_in(workspace_id):
        wanted = [event for event in events if character in ("", event.character_ref)]
        if wanted:
            insert([Dispatch(webhook_id=pk, event=e, thread=e.thread, next_at=e.at) for e in wanted])
            jobs.enqueue("replies.send_webhooks", pk)


def due(now: datetime, **which: int) -> QuerySet[Dispatch]:
    """Only the first of each conversation can be due: the rest wait for it."""
    waiting = Dispatch.objects.filter(next_at__isnull=False, **which)
    firsts = waiting.values("webhook", "thread").annotate(first=Min("pk")).values("first")
    return Dispatch.objects.filter(pk__in=firsts, next_at__lte=now)


def count_ready(webhook_id: int, now: datetime) -> int:
    """Those whose time has come, first in their conversation or not. It costs a small part of what `due` does."""
    return sum(count for _, count in _count_ready(webhook_id, now))


def is_free(now: datetime) -> Q:
    """Webhooks that a sender may take."""
    return (Q(lease_until=None) | Q(lease_until__lt=now)) & Q(enabled=True)


def unleased(now: datetime) -> QuerySet[Webhook]:
    return Webhook.objects.filter(is_free(now))


def remind(now: datetime, **which: int) -> None:
    for pk in unleased(now).filter(pk__in=due(now, **which).values("webhook")).values_list("pk", flat=True):
        jobs.enqueue("replies.send_webhooks", pk)


def give_up(dispatches: QuerySet[Dispatch], error: str) -> None:
    dispatches.filter(next_at__isnull=False).update(state=Dispatch.State.FAILED, next_at=None, error=error)
