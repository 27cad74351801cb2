"""A character as a card. It holds nothing about any user."""

from typing import Any

from django.db.models import Q

from humanlike_site.transfer.formats.cards import PERSONA, Card, prompt_text
from humanlike_site.transfer.formats.lorebooks import SOURCE, entry_of
from humanlike_site.transfer.imports.cards import book_of, settings_of
from humanlike_site.transfer.imports.models import StoredCard
from memory.characters.models import Character
from memory.core.db.steps import giving_way, read_in_steps
from memory.memories.models import Memory
from memory.memories.services import memories_of

_TEXTS = (*PERSONA, "name", "first_mes", "creator_notes", "creator", "character_version")
_REQUIRED: dict[str, Any] = dict.fromkeys(_TEXTS, "") | {
    "alternate_greetings": [],
    "tags": [],
    "extensions": {},
}


def card_of(character: Character) -> Card:
    """The card that it came from, if any, with what has been changed since."""
    stored = StoredCard.objects.filter(character=character).first()
    old = Card(stored.whole if stored else {"spec": "chara_card_v2", "spec_version": "2.0", "data": {}})
    imported = settings_of(old, character)
    changed: dict[str, Any] = (
        {"name": character.name or character.ref} if character.name != old.name or not stored else {}
    )
    if character.persona != imported["persona"]:
        changed |= dict.fromkeys(PERSONA, "") | {"description": character.persona}
    if character.greeting != imported["greeting"]:
        changed["first_mes"] = character.greeting
    data = _REQUIRED | old.data | changed
    if entries := _entries(character, old):
        data["character_book"] = {"extensions": {}} | book_of(old).book | {"entries": entries}
    elif book_of(old).book:
        data["character_book"] = book_of(old).book | {"entries": []}
    # Some programs repeat the V1 fields beside `data`.
    repeated = {name: value for name, value in changed.items() if name in old.whole}
    return Card(old.whole | repeated | {"data": data}, bytes(stored.picture) if stored else b"")


def _entries(character: Character, old: Card) -> list[dict[str, Any]]:
    is_lore = Q(source=SOURCE) | Q(importance=Memory.Importance.CORE) | ~Q(document__triggers="")
    lore = memories_of(character).filter(is_lore, kind=Memory.Kind.SELF).order_by("pk")
    written = [str(entry.get("content") or "") for entry in book_of(old).entries()]
    # An entry that nobody has edited gets its macros, its decorators and its place back.
    places = {prompt_text(text, str(character)): place for place, text in enumerate(giving_way(written))}
    entries = sorted(
        map(entry_of, read_in_steps(lore)), key=lambda entry: places.get(entry["content"], len(written))
    )
    return [e | {"content": written[places[e["content"]]]} if e["content"] in places else e for e in entries]
