"""Changes to a conversation's messages. All but `draft` need its lock."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Max, QuerySet

from context.conversations.meta import next_turn_index
from context.conversations.models import Conversation, Message, Role
from context.conversations.opening import lock
from memory.access.models import Right
from memory.access.rights import Access
from memory.errors import Problem
from memory.prepared import insert, update
from memory.search.documents import add_documents, analyse, remove_documents, save_document
from memory.search.models import Document, Kind


def find_message(conversation: Conversation, ref: str) -> Message:
    try:
        return conversation.messages.select_related("document", "author").get(ref=ref)
    except Message.DoesNotExist:
        raise Problem.missing("message", ref) from None


def draft(text: str, scene_id: int | None = None, person_id: int | None = None) -> Document:
    """A message's document. `person_id` is whom a character's message answers."""
    return analyse(Document(kind=Kind.MESSAGE, scene_id=scene_id, person_id=person_id), text)


def append(conversation: Conversation, messages: Sequence[Message]) -> None:
    """Stores new messages, each with a `draft` for its document."""
    assert conversation.scope_id
    for message in messages:
        message.conversation = conversation
        document = message.document
        document.at = message.sent_at.timestamp()
        document.person_id = conversation.person_id or message.author_id or document.person_id
        document.group, document.thread = conversation.group, conversation.pk
        document.by_character = message.role == Role.CHARACTER
    from_users = [message for message in messages if message.role == Role.USER]
    if from_users:
        _number_turns(conversation, min(message.sent_at for message in from_users), from_users)
    add_documents(conversation.scope_id, [message.document for message in messages])
    for message in messages:
        message.pk = message.document.pk
    insert(messages)

    latest = max(message.sent_at for message in messages)
    update(
        conversation,
        last_at=max(latest, conversation.last_at or latest),
        user_messages=conversation.user_messages + len(from_users),
    )


def remove(conversation: Conversation, messages: QuerySet[Message]) -> None:
    said_at = sorted(messages.filter(role=Role.USER).values_list("sent_at", flat=True))
    remove_documents(Document.objects.filter(pk__in=messages.values("pk")))
    if said_at:
        _number_turns(conversation, said_at[0], [])
    conversation.user_messages -= len(said_at)
    conversation.last_at = conversation.messages.aggregate(last=Max("sent_at"))["last"]
    conversation.save(update_fields=["last_at", "user_messages"])


@transaction.atomic
def edit_message(access: Access, conversation: Conversation, ref: str, text: str) -> Message:
    access.require(Right.WRITE)
    lock(conversation)
    message = find_message(conversation, ref)
    if message.text != text:
        save_document(analyse(message.document, text))
    return message


@transaction.atomic
def unsend_message(access: Access, conversation: Conversation, ref: str) -> None:
    access.require(Right.WRITE)
    lock(conversation)
    remove(conversation, conversation.messages.filter(pk=find_message(conversation, ref).pk))


def _number_turns(conversation: Conversation, since: datetime, new: Sequence[Message]) -> None:
    """Sets `turn_index` on new user messages, and corrects it on stored ones from `since` on."""
    stored = conversation.messages.filter(role=Role.USER).only("sent_at", "turn_index", "conversation_id")
    previous = stored.filter(sent_at__lt=since).order_by("sent_at", "pk").last()
    later: list[Message] = []
    if conversation.last_at and conversation.last_at >= since:
        later = list(stored.filter(sent_at__gte=since).order_by("sent_at", "pk"))
    corrected = []
    for message in sorted([*later, *new], key=lambda message: message.sent_at):
        index = next_turn_index(previous, message.sent_at, conversation.character.sitting_gap_seconds)
        if message.turn_index not in (0, index):
            corrected.append(message)
        message.turn_index, previous = index, message
    Message.objects.bulk_update(corrected, ["turn_index"], batch_size=200)
