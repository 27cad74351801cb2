from dataclasses import asdict
from typing import Any

from rest_framework import serializers

from memory.characters.models import Character
from memory.characters.services import SETTINGS
from memory.core.api.fields import OPTIONAL, Flag, Integer, Name, Text, Time, Zone
from memory.core.api.serializers import StrictSerializer
from replies.pacing.models import overrides_of
from replies.pacing.options import PacingIn, resolve


class CharacterIn(StrictSerializer):
    """Null restores a setting's default."""

    name = Name(**OPTIONAL)
    persona = Text(allow_blank=True, **OPTIONAL)
    greeting = Text(allow_blank=True, **OPTIONAL)
    timezone = Zone(**OPTIONAL)
    pacing = PacingIn(**OPTIONAL)
    meta_enabled = Flag(**OPTIONAL)
    follow_up_seconds = Integer(min_value=0, max_value=86_400, **OPTIONAL)
    sitting_gap_seconds = Integer(min_value=1, max_value=30 * 86_400, **OPTIONAL)
    extract_memories = Flag(**OPTIONAL)
    debounce_ms = Integer(min_value=0, max_value=600_000, **OPTIONAL)
    max_wait_ms = Integer(min_value=0, max_value=600_000, **OPTIONAL)
    auto_reply = Flag(**OPTIONAL)


class CharacterOut(serializers.ModelSerializer):
    id = serializers.CharField(source="ref")
    pacing = serializers.SerializerMethodField(help_text="The options that were set.")
    effective_pacing = serializers.SerializerMethodField(help_text="With the preset and defaults filled in.")
    created_at = Time()

    class Meta:
        model = Character
        fields = ["id", *SETTINGS, "pacing", "effective_pacing", "created_at"]

    def get_pacing(self, character: Character) -> dict[str, Any]:
        return overrides_of(character)

    def get_effective_pacing(self, character: Character) -> dict[str, Any]:
        return asdict(resolve(overrides_of(character)))
