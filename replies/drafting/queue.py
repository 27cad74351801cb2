"""The drafts that wait for the model, oldest first. One that waits has no thread and no task."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from context.conversations.services import lock_if_exists
from memory.core import jobs
from memory.core.db.renewals import update_unlocked
from memory.core.llm import slots
from replies.delivery.models import Draft, Reply
from replies.delivery.outbox import EXPIRES_AFTER, outbox_of

# What came due this recently is left to its task.
_GRACE = timedelta(seconds=1)
_POSTPONE_AFTER = timedelta(minutes=1)
# However busy the model is. It may be hung.
_LONGEST_WAIT = timedelta(hours=1)


def waiting(now: datetime) -> QuerySet[Draft]:
    return Draft.objects.filter(due_at__range=(now - EXPIRES_AFTER, now)).order_by("pk")


def remind(now: datetime, most: int = 1) -> None:
    for pk in waiting(now).values_list("pk", flat=True)[:most]:
        jobs.enqueue("replies.write_draft", pk, expires=2)


def sweep(now: datetime) -> None:
    if not (oldest := Draft.objects.filter(due_at__lte=now - _GRACE).order_by("due_at").first()):
        return
    _expire(now)
    in_use = slots.count_in_use(now)
    if in_use and oldest.due_at < now - _POSTPONE_AFTER:
        # The model is at work, so these wait for their turn. That is no outage.
        update_unlocked(waiting(now), due_at=now - _GRACE)
    remind(now, max(0, settings.HUMANLIKE_LLM_DRAFTS - in_use))


def _expire(now: datetime) -> None:
    # One that is being written is not due, and may finish.
    is_old = Q(reply__created_at__lt=now - _LONGEST_WAIT, due_at__lte=now)
    late = Draft.objects.filter(Q(due_at__lt=now - EXPIRES_AFTER) | is_old)
    for thread in set(late.values_list("thread", flat=True)[:100]):
        with transaction.atomic():
            if conversation := lock_if_exists(thread):
                with outbox_of(conversation) as outbox:
                    for draft in late.filter(thread=thread).select_related("reply"):
                        outbox.stop(draft.reply, Reply.State.EXPIRED, "too_late")
