"""The copies of a sent message: its chunk and its event. All of this needs the conversation's lock."""

from collections.abc import Sequence

from django.db.models import QuerySet

from context.conversations.models import Conversation
from memory.core.db.queries import batches
from replies.delivery.models import Chunk
from replies.events.log import blank
from replies.events.models import Event, EventType


def erase_sent(conversation: Conversation, reply_ref: str, message_refs: Sequence[str]) -> None:
    """A bot that has not yet read their events never sends them."""
    for refs in batches(message_refs):
        _chunks(conversation, reply_ref, refs).update(text="", state=Chunk.State.RETRACTED)
        blank(_events(conversation, refs))


def reword_sent(conversation: Conversation, reply_ref: str, message_ref: str, text: str) -> None:
    """A bot that has not yet read its event sends the new text."""
    _chunks(conversation, reply_ref, [message_ref]).update(text=text)
    for event in _events(conversation, [message_ref]):
        event.data["text"] = text
        event.save(update_fields=["data"])


def _chunks(conversation: Conversation, reply_ref: str, message_refs: Sequence[str]) -> QuerySet[Chunk]:
    return Chunk.objects.filter(
        reply__conversation=conversation, reply__ref=reply_ref, message_ref__in=message_refs
    )


def _events(conversation: Conversation, message_refs: Sequence[str]) -> QuerySet[Event]:
    return Event.objects.filter(
        workspace=conversation.character.workspace_id,
        thread=conversation.pk,
        type=EventType.CHUNK,
        data__message_id__in=message_refs,
    )
