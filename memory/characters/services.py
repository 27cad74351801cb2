from memory.characters.models import Character, Person, Scene
from memory.characters.types import CharacterSettings
from memory.core.access.models import Right
from memory.core.access.rights import Access
from memory.core.db.queries import or_defaults
from memory.core.errors import Problem

SETTINGS = tuple(CharacterSettings.__annotations__)


def find_character(access: Access, ref: str) -> Character:
    access.require_character(ref)
    try:
        return Character.objects.get(workspace_id=access.workspace_id, ref=ref)
    except Character.DoesNotExist:
        raise Problem.missing("character", ref) from None


def ensure_character(access: Access, ref: str) -> tuple[Character, bool]:
    access.require_character(ref)
    return Character.objects.get_or_create(workspace_id=access.workspace_id, ref=ref)


def ensure_person(access: Access, ref: str) -> Person:
    return Person.objects.get_or_create(workspace_id=access.workspace_id, ref=ref)[0]


def ensure_scene(access: Access, ref: str | None) -> Scene | None:
    if ref is None:
        return None
    return Scene.objects.get_or_create(workspace_id=access.workspace_id, ref=ref)[0]


def pk_of(model: type[Person | Scene], character: Character, ref: str | None) -> int:
    """0, which no row has, if there is none. Filter by this: a ref has no index without its workspace."""
    rows = model.objects.filter(workspace=character.workspace_id, ref=ref).values_list("pk", flat=True)
    return next(iter(rows), 0) if ref else 0


def update_character(access: Access, character: Character, values: CharacterSettings) -> None:
    """None restores a setting's default."""
    access.require(Right.WRITE)
    for name, value in or_defaults(Character, values).items():
        setattr(character, name, value)
    character.save(update_fields=[*values, "updated_at"])


def name_of(workspace_id: int, ref: str) -> str:
    names = Character.objects.filter(workspace=workspace_id, ref=ref).values_list("name", flat=True)
    return next(iter(names), "") or ref
