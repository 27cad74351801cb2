"""What users say: one message as it happens, or many as history."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from django.db import transaction
from django.utils import timezone

from context.conversations.models import Conversation, Message, Role
from context.conversations.opening import Address, apply_setting, check_user, lock_or_create
from context.conversations.transcript import append, draft
from memory.access.rights import Access
from memory.characters.changes import ensure_person, ensure_scene
from memory.characters.models import Person
from memory.database import batches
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
            _check_repeat(known, Role.USER, given["user_id"], given["text"], "message_id")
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


@dataclass(frozen=True)
class Imported:
    added: int
    skipped: int


def import_history(access: Access, address: Address, given: Mapping[str, Any]) -> Imported:
    """All or nothing. Messages that are already there are skipped."""
    rows = given["messages"]
    refs = _refs(rows)
    documents = [draft(row["text"]) for row in rows]
    with transaction.atomic():
        conversation, created = lock_or_create(access, address, given)
        if created:
            apply_setting(access, conversation, given)
        # Old messages belong to the scene that is named, and do not move the present one.
        scene = ensure_scene(access, given["scene_id"]) if "scene_id" in given else conversation.scene
        authors = _Authors(access, conversation, given)
        known = _stored(conversation, refs)
        now, new, speaker = timezone.now(), [], None
        for place, (row, ref, document) in enumerate(zip(rows, refs, documents, strict=True)):
            author, name = authors.of(row, f"messages[{place}].user_id")
            speaker = author or speaker
            if ref in known:
                field = f"messages[{place}].message_id"
                _check_repeat(known[ref], row["role"], author.ref if author else None, row["text"], field)
                continue
            document.scene, document.person = scene, speaker
            known[ref] = Message(
                document=document,
                ref=ref,
                role=row["role"],
                author=author,
                author_name=name,
                sent_at=row.get("sent_at") or now,
            )
            new.append(known[ref])
        if new:
            append(conversation, new)
    return Imported(len(new), len(rows) - len(new))


class _Authors:
    """Who wrote each row of a history, and under what name."""

    def __init__(self, access: Access, conversation: Conversation, given: Mapping[str, Any]) -> None:
        self._access, self._conversation = access, conversation
        self._people: dict[str, Person] = {}
        self._names: dict[str, str] = {}
        if user_id := given.get("user_id") or (conversation.person and conversation.person.ref):
            self._names[user_id] = given.get("user_name") or ""

    def of(self, row: Mapping[str, Any], field: str) -> tuple[Person | None, str]:
        if row["role"] == Role.CHARACTER:
            return None, ""
        conversation = self._conversation
        check_user(conversation, row.get("user_id"), field)
        user_id = conversation.person.ref if conversation.person else row.get("user_id")
        if not user_id:
            raise Problem.at(field, "In a group, each user message names its user.")
        if user_id not in self._people:
            person = self._people[user_id] = ensure_person(self._access, user_id)
            self._names[user_id] = self._names.get(user_id) or last_name_used(conversation, person)
        self._names[user_id] = row.get("user_name") or self._names[user_id]
        return self._people[user_id], self._names[user_id]


def _refs(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """A row with no id gets one from its content, so the same history can be sent twice."""
    seen: Counter[str] = Counter()
    refs: list[str] = []
    for row in rows:
        # With no time to tell one "yes" from another, the row before it does.
        when = row.get("sent_at") or refs[-1:]
        content = repr((row["role"], row.get("user_id"), str(when), row["text"]))
        seen[content] += 1
        digest = blake2b(f"{content}{seen[content]}".encode(), digest_size=10)
        refs.append(row.get("message_id") or f"h_{digest.hexdigest()}")
    return refs


def _stored(conversation: Conversation, refs: Sequence[str]) -> dict[str, Message]:
    messages = conversation.messages.select_related("document", "author")
    return {message.ref: message for batch in batches(refs) for message in messages.filter(ref__in=batch)}


def _check_repeat(known: Message, role: str, user_id: str | None, text: str, field: str) -> None:
    if (known.role, known.author and known.author.ref, known.text) != (role, user_id, text):
        message = f"Message '{known.ref}' exists with other text or another author. To edit it, use PATCH."
        raise Problem.at(field, message, Reason.MESSAGE_DIFFERS)
