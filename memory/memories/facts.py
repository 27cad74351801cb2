"""Extracted facts. They follow from their evidence: the one that was said last in a slot is the active one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from memory.access.rights import Access
from memory.characters.models import Character
from memory.history.models import Change
from memory.history.recording import lock_mind
from memory.memories.changes import create_memory, revise_memory
from memory.memories.models import Evidence, InteractionType, Memory
from memory.search.documents import remove_documents
from memory.search.models import Document


@dataclass(frozen=True)
class Fact:
    type: str
    slot: str
    value: str
    wording: str
    importance: str = Memory.Importance.NORMAL
    data: dict[str, Any] = field(default_factory=dict)


def learn(character: Character, fact: Fact, evidence: Evidence) -> None:
    """Needs `lock_mind`. `evidence` is unsaved, and its document is the user's message."""
    access, said = _extractor(character), evidence.document
    whose = {
        "person_id": said.person_id,
        "group": said.group,
        "scene_id": said.scene_id,
        "slot": fact.slot[:200],
    }
    rivals = character.memories.filter(**whose, deleted=False)
    evidence.wording = fact.wording
    if not (memory := rivals.filter(value=fact.value[:200]).first()):
        kinds = {"FEELING": InteractionType.EMOTION, "EVENT": InteractionType.EVENT}
        values = {
            "kind": Memory.Kind.INTERACTION,
            "type": fact.type,
            "importance": fact.importance,
            "interaction_type": kinds.get(fact.type, InteractionType.CONVERSATION),
            "value": fact.value[:200],
            "structured_data": fact.data,
            "source": Memory.EXTRACTED,
        }
        memory = create_memory(access, character, whose | values | _following([evidence]))
    if not memory.evidence.filter(document=said).exists():
        evidence.memory = memory
        evidence.save()
    _settle(access, rivals.all(), "Said again.")


def withdraw(character: Character, documents: QuerySet[Document], even_curated: bool = False) -> None:
    """These messages no longer support anything. What rested on them alone goes, history and all."""
    evidence = Evidence.objects.filter(document__in=documents)
    if not evidence.exists():
        return
    lock_mind(character)
    memories = list(Memory.objects.filter(pk__in=evidence.values("memory")))
    evidence.delete()
    for memory in memories:
        if not memory.evidence.exists() and (even_curated or memory.deleted or not _was_rewritten(memory)):
            remove_documents(Document.objects.filter(pk=memory.document_id))
    for memory in memories:
        whose = {name: getattr(memory, name) for name in ("person_id", "group", "scene_id", "slot")}
        _settle(
            _extractor(character),
            character.memories.filter(**whose, deleted=False),
            "A message was withdrawn.",
        )
    _redact(Memory.objects.filter(pk__in=[memory.pk for memory in memories], curated=False))


def _settle(access: Access, rivals: QuerySet[Memory], reason: str) -> None:
    evidence = {memory: list(memory.evidence.all()) for memory in rivals.prefetch_related("evidence")}
    said_last = {
        m: (rows[-1].at, rows[-1].document_id) if rows else (m.at, 0) for m, rows in evidence.items()
    }
    latest = max(evidence, key=lambda memory: (said_last[memory], memory.pk), default=None)
    for memory, rows in evidence.items():
        if not memory.curated:
            status = Memory.Status.ACTIVE if memory == latest else Memory.Status.SUPERSEDED
            why = (
                f"Superseded by {latest}." if status == Memory.Status.SUPERSEDED != memory.status else reason
            )
            revise_memory(access, memory, {"status": status, **(_following(rows) if rows else {})}, why)


def _following(evidence: list[Evidence]) -> dict[str, Any]:
    """The latest wording stands, and each repeat adds confidence."""
    last = evidence[-1]
    cited = {"session_ref": last.conversation_ref, "source_ref": last.message_ref}
    return {"content": last.wording, "at": last.at, "confidence": round(1 - 0.2 / len(evidence), 3), **cited}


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
