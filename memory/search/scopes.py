"""Naming, making and locking scopes."""

from memory.characters.models import Character, Person
from memory.search.models import Scope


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
