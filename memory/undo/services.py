from typing import cast

from django.db import transaction

from memory.core.access.models import Right
from memory.core.access.rights import Access
from memory.core.errors import Problem, Reason
from memory.history.models import Change
from memory.history.recording import values_of
from memory.memories.facts import settle_around
from memory.memories.services import revise_memory
from memory.memories.types import MemoryValues
from memory.relationships.services import revise_relationship
from memory.relationships.types import RelationshipValues
from memory.search.scopes import lock_memories


@transaction.atomic
def undo(access: Access, change: Change) -> Change:
    """Puts back what a change replaced. Returns the new change, which can be undone in its turn."""
    access.require(Right.WRITE)
    lock_memories(change.character)
    subject = change.memory or change.relationship
    assert subject
    subject.refresh_from_db()
    if (latest := subject.changes.latest("pk")) != change:
        raise Problem(
            Reason.CHANGED_SINCE,
            f"It was changed again since, by {latest.actor}. Only {latest} can be undone.",
        )
    values = values_of(subject, change.before or {"deleted": True})
    if change.memory:
        if change.via == "system" and change.before:
            values["curated"] = True  # Or extraction would at once redo its change.
        revise_memory(access, change.memory, cast(MemoryValues, values), undoing=True)
        if (change.before or {"deleted": True})["deleted"] != change.after["deleted"]:
            undone = subject.changes.latest("pk")
            settle_around(change.memory, "A change to a rival fact was undone.")
            return undone
    elif change.relationship:
        revise_relationship(access, change.relationship, cast(RelationshipValues, values), undoing=True)
    return subject.changes.latest("pk")
