"""Naming, making and locking scopes."""

from functools import partial
from uuid import uuid4

from memory.characters.models import Character, Person
from memory.core.db.queries import batches
from memory.core.db.steps import step
from memory.search.models import Scope, Tombstone

MOST_TOMBSTONES = 500


def lock_memories(character: Character) -> None:
    """Makes this transaction the only one that changes the character's memories. It comes before other scopes."""
    row = Scope.objects.filter(name=scope_name(character.pk)).select_for_update(no_key=True).values_list("pk")
    if not list(row):
        ensure_scope(character)
        list(row.all())


def scope_name(character_id: int, person_id: int | None = None, group: int = 0) -> str:
    if group:
        return f"character:{character_id}:group:{group}"
    return f"character:{character_id}:user:{person_id}" if person_id else f"character:{character_id}"


def ensure_scope(character: Character, person: Person | None = None, group: int = 0) -> Scope:
    owners = {
        "workspace_id": character.workspace_id,
        "character": character,
        "person": None if group else person,
    }
    name = scope_name(character.pk, person.pk if person else None, group)
    return Scope.objects.get_or_create(name=name, defaults=owners)[0]


def drop_tombstones(scope_id: int) -> None:
    """If there are too many to delete with their scope in one transaction."""
    ids = list(Tombstone.objects.filter(scope=scope_id).values_list("pk", flat=True))
    if len(ids) > MOST_TOMBSTONES:
        # A new token makes every process load the scope afresh, and so need none of them.
        step(partial(Scope.objects.filter(pk=scope_id).update, token=uuid4()))
        for some in batches(ids, MOST_TOMBSTONES):
            step(Tombstone.objects.filter(pk__in=some).delete)
