"""Turns the messages that await it into memories, off the request path."""

import logging
import threading
from datetime import datetime

from django.db import transaction

from context.conversations.models import Conversation, Message
from context.conversations.services import lock_if_exists
from context.extraction.statements import facts_in
from memory.core import jobs
from memory.core.db.queries import count_backlog
from memory.memories.facts import Fact, learn
from memory.memories.models import Evidence
from memory.search.scopes import lock_memories

logger = logging.getLogger(__name__)
_busy: set[int] = set()
_busy_lock = threading.Lock()


def extract(conversation_id: int) -> None:
    with _busy_lock:
        if conversation_id in _busy:
            return
        _busy.add(conversation_id)
    try:
        while messages := _awaiting(conversation_id):
            read = [(message, _facts(message)) for message in messages]
            # Each fact costs many writes, and chunks wait for a transaction, so each message has its own.
            for batch in [[pair for pair in read if not pair[1]], *([pair] for pair in read if pair[1])]:
                if batch:
                    _store(conversation_id, batch)
    finally:
        _busy.discard(conversation_id)


def sweep(now: datetime) -> None:
    waiting = Message.objects.filter(awaits_extraction=True).exclude(conversation__in=list(_busy))
    for conversation_id in waiting.values_list("conversation", flat=True).distinct()[:20]:
        jobs.enqueue("context.extract", conversation_id, expires=2)


def pending(workspace_ids: tuple[int, ...]) -> int:
    waiting = Message.objects.filter(awaits_extraction=True)
    return count_backlog(waiting, "conversation__character__workspace", workspace_ids)


def _awaiting(conversation_id: int) -> list[Message]:
    waiting = Message.objects.filter(conversation=conversation_id, awaits_extraction=True)
    # Every run ends on an empty answer, and the wide query costs several times as much to build.
    if not waiting.exists():
        return []
    return list(waiting.select_related("document", "conversation__character").order_by("pk")[:25])


def _facts(message: Message) -> list[Fact]:
    conversation: Conversation = message.conversation
    if not conversation.character.extract_memories:
        return []
    try:
        return facts_in(message.text, message.sent_at.astimezone(conversation.zone).date())
    except Exception:
        # It would fail again on every sweep, and hold up the rest. The message itself stays searchable.
        logger.exception("Extraction failed on message %d, which is skipped.", message.pk)
        return []


@transaction.atomic
def _store(conversation_id: int, batch: list[tuple[Message, list[Fact]]]) -> None:
    if not (conversation := lock_if_exists(conversation_id)):
        return
    # A message may have been edited, unsent or done by another worker since it was read.
    waiting = Message.objects.filter(pk__in=[message.pk for message, _ in batch], awaits_extraction=True)
    editions = dict(waiting.values_list("pk", "document__edition"))
    batch = [
        (message, facts) for message, facts in batch if editions.get(message.pk) == message.document.edition
    ]
    for message, facts in batch:
        for fact in facts:
            learn_from(conversation, message, fact)
    Message.objects.filter(pk__in=[message.pk for message, _ in batch]).update(awaits_extraction=False)


def learn_from(conversation: Conversation, message: Message, fact: Fact) -> None:
    """Needs the conversation's lock."""
    lock_memories(conversation.character)
    cited = {"conversation_ref": conversation.ref, "message_ref": message.ref, "at": message.sent_at}
    learn(conversation.character, fact, Evidence(document=message.document, **cited))
