"""Which conversations the model has yet to read."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from context.conversations.models import Conversation
from context.extraction.llm.models import ExtractionCursor
from memory.core import jobs
from memory.core.db.queries import count_backlog
from memory.core.llm.client import is_used_for


def mark_unread(conversation: Conversation, first_message: int) -> None:
    """Needs the conversation's lock."""
    if not (is_used_for("extraction") or is_used_for("summaries")):
        return
    # The wait gathers several messages into one call, and leaves the model free for the reply.
    due_at = timezone.now() + timedelta(seconds=settings.HUMANLIKE_LLM_READ_AFTER)
    if not ExtractionCursor.objects.filter(pk=conversation.pk).update(
        extracted_to=Least("extracted_to", first_message - 1),
        summarised_to=Least("summarised_to", first_message - 1),
        due_at=Coalesce("due_at", due_at),
    ):
        ExtractionCursor.objects.create(
            conversation=conversation, extracted_to=first_message - 1, due_at=due_at
        )


def sweep(now: datetime) -> None:
    if (ended := ExtractionCursor.objects.filter(summary_at__lte=now, due_at=None)).exists():
        ended.update(due_at=now, summary_at=None)
    for pk in (
        ExtractionCursor.objects.filter(due_at__lte=now).order_by("due_at").values_list("pk", flat=True)[:4]
    ):
        jobs.enqueue("context.read", pk, expires=2)


def pending(workspace_ids: tuple[int, ...]) -> int:
    unread = ExtractionCursor.objects.filter(due_at__isnull=False)
    return count_backlog(unread, "conversation__character__workspace", workspace_ids)
