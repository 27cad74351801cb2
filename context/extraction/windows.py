"""Reads the messages that await extraction, a few at a time, each with those around it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet

from context.conversations.models import Conversation, Message, Role
from context.extraction.findings import Surroundings
from memory.core.db.prepared import Prepared, PreparedIn
from memory.memories.models import Evidence

BATCH, _BEFORE = 25, 8
# Neighbours are found by their time as well as their order, which an index covers.
_NEAR = timedelta(days=1)
_conversation = Prepared(lambda pk: Conversation.objects.select_related("character").filter(pk=pk))
_waiting = Prepared(
    lambda conversation: (
        Message.objects.filter(conversation=conversation, awaits_extraction=True)
        .order_by("pk")
        .values_list("pk", "sent_at")[:BATCH]
    )
)
_ids_before = Prepared(
    lambda conversation, start, end, first: (
        _between(conversation, start, end).filter(pk__lt=first).order_by("-pk")[:_BEFORE]
    )
)
_ids_from = Prepared(
    lambda conversation, start, end, first: (
        _between(conversation, start, end).filter(pk__gte=first).order_by("pk")[: BATCH + 1]
    )
)
_messages_in = PreparedIn(lambda ids: Message.objects.filter(pk__in=ids).select_related("document"))
_cited_in = PreparedIn(
    lambda ids: Evidence.objects.filter(document__in=ids).order_by().values_list("document")
)


@dataclass(frozen=True)
class Waiting:
    message: Message
    around: Surroundings
    # Whether an earlier reading found any.
    has_facts: bool


def next_waiting(conversation_id: int) -> list[Waiting]:
    if not (waiting := _waiting(conversation_id)) or not (
        conversation := _conversation.first(conversation_id)
    ):
        return []
    first, at = waiting[0]
    near = (conversation_id, at - _NEAR, max(at for _, at in waiting) + _NEAR, first)
    ids = [pk for (pk,) in (*_ids_before(*near), *_ids_from(*near))]
    window = sorted(_messages_in(ids), key=lambda message: message.pk)
    for message in window:
        message.conversation = conversation
    unread = [message for message in window if message.awaits_extraction and message.pk >= first][:BATCH]
    cited = {pk for (pk,) in _cited_in([message.pk for message in unread])}
    return [Waiting(message, _around(message, window), message.pk in cited) for message in unread]


def _between(conversation: int, start: datetime, end: datetime) -> QuerySet[Message, tuple[int]]:
    messages = Message.objects.filter(conversation=conversation, role__in=Role.values)
    return messages.filter(sent_at__gte=start, sent_at__lte=end).values_list("pk")


def _around(message: Message, window: list[Message]) -> Surroundings:
    said = message.document
    # In a group, another user's words are no part of this one's facts.
    theirs = [
        m for m in window if (m.document.person_id, m.document.scene_id) == (said.person_id, said.scene_id)
    ]
    before = [m for m in reversed(theirs) if m.pk < message.pk][:_BEFORE]
    return Surroundings(
        [m for m in before if m.document.active],
        next((m for m in theirs if m.pk > message.pk), None),
        [m for m in before if not m.document.active],
    )
