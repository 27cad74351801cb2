from typing import Any

from django.db import models

from memory.characters.models import Character
from memory.core.db.prepared import Prepared


class CharacterPacing(models.Model):
    character = models.OneToOneField(Character, models.CASCADE, primary_key=True, related_name="pacing")
    # Only what was set, so that a preset or a new default still shows through.
    overrides = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"pacing of character {self.pk}"


_of = Prepared(lambda character: CharacterPacing.objects.filter(character=character))


def overrides_of(character: Character) -> dict[str, Any]:
    is_loaded = Character.pacing.is_cached(character)
    pacing = getattr(character, "pacing", None) if is_loaded else _of.first(character.pk)
    return dict(pacing.overrides) if pacing else {}
