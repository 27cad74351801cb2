"""Imports many past messages at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

from django.db import transaction
from django.utils import timezone

from context.conversations.models import Conversation, Message, Role
from context.conversations.services import Address, check_user, lock_or_create, set_scene_and_zone
from context.messages.services import check_repeat, last_name_used
from context.messages.transcript import append_messages, new_document
from context.messages.types import History, HistoryOptions, PastMessage
from memory.characters.models import Person, Scene
from memory.characters.services import ensure_person, ensure_scene
from memory.core.access.rights import Access
from memory.core.db.queries import batches
from memory.core.errors import Problem
from memory.search.models import Document


@dataclass(frozen=True)
class Imported:
    added: int
    skipped: int


def import_history(access: Access, address: Address, history: History) -> Imported:
    """All or nothing. Messages that are already there are skipped."""
    rows = history["messages"]
    refs = _refs(rows)
    documents = [new_document(row["text"]) for row in rows]
    with transaction.atomic():
        conversation, created = lock_or_create(access, address, history)
        if created:
            set_scene_and_zone(access, conversation, history)
        # Old messages belong to the scene that is named, and do not move the present one.
        scene = ensure_scene(access, history["scene_id"]) if "scene_id" in history else conversation.scene
        builder, known = MessageBuilder(access, conversation, history, scene), _stored(conversation, refs)
        new = []
        for place, (row, ref, document) in enumerate(zip(rows, refs, documents, strict=True)):
            message = builder.message(row, ref, document, f"messages[{place}].user_id")
            if ref in known:
                user_id = message.author.ref if message.author else None
                check_repeat(known[ref], row["role"], user_id, row["text"], f"messages[{place}].message_id")
            else:
                new.append(known.setdefault(ref, message))
        if new:
            append_messages(conversation, new)
    return Imported(len(new), len(rows) - len(new))


class MessageBuilder:
    """Turns the rows of a history into messages, in order: a row may lean on those before it."""

    def __init__(
        self, access: Access, conversation: Conversation, options: HistoryOptions, scene: Scene | None
    ) -> None:
        self._access, self._conversation, self._scene = access, conversation, scene
        self._now = timezone.now()
        self._speaker: Person | None = None
        self._people: dict[str, Person] = {}
        self._names: dict[str, str] = {}
        if user_id := options.get("user_id") or (conversation.person and conversation.person.ref):
            self._names[user_id] = options.get("user_name") or ""

    def message(self, row: PastMessage, ref: str, document: Document, field: str) -> Message:
        author, name = self._author(row, field)
        self._speaker = author or self._speaker
        document.scene, document.person = self._scene, self._speaker
        sent_at = row.get("sent_at") or self._now
        return Message(
            document=document, ref=ref, role=row["role"], author=author, author_name=name, sent_at=sent_at
        )

    def _author(self, row: PastMessage, field: str) -> tuple[Person | None, str]:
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


def _refs(rows: Sequence[PastMessage]) -> list[str]:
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
