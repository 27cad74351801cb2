"""What a user says, as it happens."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from context.conversations.models import Conversation, Message, Role
from context.conversations.opening import Address, apply_setting, lock_or_create
from context.conversations.transcript import append, draft
from memory.access.rights import Access
from memory.characters.changes import ensure_person
from memory.characters.models import Person
from memory.errors import Problem, Reason
from memory.prepared import Prepared
from memory.refs import new_ref

_with_ref = Prepared(
    lambda conversation, ref: Message.objects.filter(conversation=conversation, ref=ref).select_related(
        "document", "author"
    )
)
_last_name = Prepared(
    lambda conversation, author: (
        Message.objects.filter(conversation=conversation, author=author)
        .order_by("-sent_at", "-pk")
        .values_list("author_name")[:1]
    )
)


def record_message(access: Access, address: Address, given: Mapping[str, Any]) -> tuple[Message, bool]:
    """Stores a user's message, unless it is a repeat. The caller's transaction keeps the lock."""
    conversation, _ = lock_or_create(access, address, given)
    if ref := given.get("message_id"):
        for known in _with_ref(conversation.pk, ref):
            known.conversation = conversation
            check_repeat(known, Role.USER, given["user_id"], given["text"], "message_id")
            return known, False
    apply_setting(access, conversation, given)
    author = conversation.person or ensure_person(access, given["user_id"])
    message = Message(
        document=draft(given["text"], conversation.scene_id),
        ref=ref or new_ref("m"),
        role=Role.USER,
        author=author,
        author_name=given.get("user_name") or last_name_used(conversation, author),
        sent_at=given.get("sent_at") or timezone.now(),
        starts_turn=given.get("interrupt", True),
    )
    append(conversation, [message])
    return message, True


def last_name_used(conversation: Conversation, author: Person) -> str:
    return (_last_name.first(conversation.pk, author.pk) or ("",))[0]


def check_repeat(known: Message, role: str, user_id: str | None, text: str, field: str) -> None:
    if (known.role, known.author and known.author.ref, known.text) != (role, user_id, text):
        message = f"Message '{known.ref}' exists with other text or another author. To edit it, use PATCH."
        raise Problem.at(field, message, Reason.MESSAGE_DIFFERS)
