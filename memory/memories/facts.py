"""Extracted facts. They follow from their evidence: the one that was said last in a slot is the active one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from memory.characters.models import Character
from memory.core.access.rights import Access
from memory.history.models import Change
from memory.memories.models import Evidence, Memory
from memory.memories.services import create_memory, edit_memory, revise_memory
from memory.memories.types import MemoryValues
from memory.relationships.models import InteractionType
from memory.search.documents import remove_documents
from memory.search.models import Document
from memory.search.scopes import lock_memories


@dataclass(frozen=True)
class Fact:
    type: str
    slot: str
    value: str
    wording: str
    importance: str = Memory.Importance.NORMAL
    data: dict[str, Any] = field(default_factory=dict)
    # It only ends something, and is dropped unless its slot holds this value. "*" is any.
    ends: str = ""


def learn(character: Character, fact: Fact, evidence: Evidence) -> None:
    """Needs `lock_memories`. `evidence` is unsaved, and its document is the user's message."""
    access, said = _extractor(character), evidence.document
    whose: MemoryValues = {
        "person_id": said.person_id,
        "group": said.group,
        "scene_id": said.scene_id,
        "slot": fact.slot[:200],
    }
    rivals = character.memories.filter(**whose, deleted=False)
    if (
        fact.ends
        and not (rivals if fact.ends == "*" else rivals.filter(value=fact.ends, status="ACTIVE")).exists()
    ):
        return
    evidence.wording = fact.wording
    if not (memory := rivals.filter(value=fact.value[:200]).first()):
        kinds = {"FEELING": InteractionType.EMOTION, "EVENT": InteractionType.EVENT}
        values: MemoryValues = {
            "kind": Memory.Kind.INTERACTION,
            "type": fact.type,
            "importance": fact.importance,
            "interaction_type": kinds.get(fact.type, InteractionType.CONVERSATION),
            "value": fact.value[:200],
            "structured_data": fact.data,
            "source": Memory.EXTRACTED,
        }
        memory = create_memory(access, character, whose | values | _following([evidence]))
    if not memory.evidence.filter(document=said).update(wording=fact.wording):
        evidence.memory = memory
        evidence.save()
    if memory.expires_at and memory.expires_at < evidence.at:
        revise_memory(access, memory, {"expires_at": None}, "Said again after it had expired.")
    _settle(access, rivals.all(), "Said again.")


def withdraw(character: Character, documents: QuerySet[Document], still_said: Iterable[Fact] = ()) -> None:
    """These messages no longer support anything else. What rested on them alone goes, history and all."""
    evidence = Evidence.objects.filter(document__in=documents)
    if not evidence.exists():
        return
    lock_memories(character)
    memories = list(Memory.objects.filter(pk__in=evidence.values("memory")))
    for fact in still_said:
        same = {"memory__slot": fact.slot[:200], "memory__value": fact.value[:200]}
        evidence.filter(**same).update(wording=fact.wording)
        evidence = evidence.exclude(**same)
    evidence.delete()
    for memory in memories:
        stays = not memory.deleted and (memory.stands_alone or _was_rewritten(memory))
        if not stays and not memory.evidence.exists():
            remove_documents(Document.objects.filter(pk=memory.document_id))
    for memory in memories:
        settle_slot(memory, "A message was withdrawn.")
    _redact(
        m for m in Memory.objects.filter(pk__in=[memory.pk for memory in memories]) if not _was_rewritten(m)
    )


@transaction.atomic
def delete_memory(access: Access, memory: Memory) -> None:
    edit_memory(access, memory, {"deleted": True})
    settle_slot(memory, "What had superseded it was deleted.")


def settle_slot(memory: Memory, reason: str) -> None:
    """Needs `lock_memories`."""
    if memory.slot:
        whose = {name: getattr(memory, name) for name in ("person_id", "group", "scene_id", "slot")}
        _settle(
            _extractor(memory.character), memory.character.memories.filter(**whose, deleted=False), reason
        )


def _settle(access: Access, rivals: QuerySet[Memory], reason: str) -> None:
    evidence = {memory: list(memory.evidence.all()) for memory in rivals.prefetch_related("evidence")}
    said_last = {
        m: (rows[-1].at, rows[-1].document_id) if rows else (m.at, 0) for m, rows in evidence.items()
    }
    latest = max(evidence, key=lambda memory: (said_last[memory], memory.pk), default=None)
    for memory, rows in evidence.items():
        values: MemoryValues = (
            _following(rows) if rows and not (memory.curated and _was_rewritten(memory)) else {}
        )
        if values and (memory.shareable or memory.inheritable):
            # Someone cleared these very words for others to hear, and no later ones.
            if any(row.wording == memory.content for row in rows):
                values["content"] = memory.content
            else:
                values["shareable"] = values["inheritable"] = False
        if not memory.curated:
            values["status"] = Memory.Status.ACTIVE if memory == latest else Memory.Status.SUPERSEDED
        is_replaced = values.get("status") == Memory.Status.SUPERSEDED != memory.status
        revise_memory(access, memory, values, f"Superseded by {latest}." if is_replaced else reason)


def _following(evidence: list[Evidence]) -> MemoryValues:
    """The latest wording stands, and each repeat adds confidence."""
    last = evidence[-1]
    return {
        "content": last.wording,
        "at": last.at,
        "confidence": round(1 - 0.2 / len(evidence), 3),
        "session_ref": last.conversation_ref,
        "source_ref": last.message_ref,
    }


def _was_rewritten(memory: Memory) -> bool:
    edits = memory.changes.exclude(via="system").exclude(before=None)
    return any(change.before and change.before["content"] != change.after["content"] for change in edits)


def _redact(memories: Iterable[Memory]) -> None:
    """A memory that other messages still support must not keep the withdrawn one's words in its history."""
    for memory in memories:
        changes = list(memory.changes.all())
        for state in (state for change in changes for state in (change.before, change.after) if state):
            state["content"] = memory.content
        Change.objects.bulk_update(changes, ["before", "after"], batch_size=100)


def _extractor(character: Character) -> Access:
    return Access((character.workspace_id,), "extraction", via="system")
