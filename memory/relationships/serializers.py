from typing import Any

from django.db.models import Count, Max, Min
from rest_framework import serializers

from memory.core.api.fields import OPTIONAL, Choice, Data, Number, Ref, Text, Time, Unset, rfc3339
from memory.core.api.serializers import StrictSerializer
from memory.core.times import PastTime
from memory.relationships.models import InteractionType, Relationship


class RelationshipEdit(StrictSerializer):
    relationshipType = Choice(
        Relationship.Type.values,
        source="chosen_type",
        help_text="Null lets the strength decide.",
        **OPTIONAL,
    )
    strength = Number(min_value=0, max_value=1, **OPTIONAL)
    description = Text(allow_blank=True, **OPTIONAL)
    metadata = Data(**OPTIONAL)
    reason = Text(required=False, help_text="Kept in its history.")


class RelationshipIn(RelationshipEdit):
    relatedCharacterId = Ref()


class RelationshipOut(serializers.Serializer):
    id = serializers.CharField(source="ref")
    characterId = serializers.CharField(source="character.ref")
    relatedCharacterId = serializers.CharField(source="related_ref")
    relationshipType = serializers.CharField(source="type")
    strength = serializers.FloatField()
    description = serializers.CharField()
    metadata = Data()
    interactionCount = serializers.IntegerField(default=0)
    firstMetAt = Time(source="created_at")
    lastInteractedAt = Time(source="updated_at")
    createdAt = Time(source="created_at")
    updatedAt = Time(source="updated_at")

    def to_representation(self, instance: Relationship) -> dict[str, Any]:
        shown = super().to_representation(instance)
        met = instance.interactions.aggregate(count=Count("pk"), first=Min("at"), last=Max("at"))
        if met["count"]:
            first = rfc3339(min(met["first"], instance.created_at))
            shown |= {
                "interactionCount": met["count"],
                "firstMetAt": first,
                "lastInteractedAt": rfc3339(met["last"]),
            }
        return shown


class InteractionIn(StrictSerializer):
    interactionId = Ref(source="ref", required=False, help_text="Makes the request safe to repeat.")
    type = Choice(InteractionType.values, required=False)
    description = Text(required=False, allow_blank=True)
    timestamp = PastTime(source="at", required=False)
    metadata = Data(required=False)
    strengthChange = Number(source="strength_change", min_value=-1, max_value=1, required=False)


class InteractionOut(serializers.Serializer):
    interactionId = serializers.CharField(source="ref")
    type = serializers.CharField()
    description = serializers.CharField()
    timestamp = Time(source="at")
    metadata = Data()


class ShiftOut(serializers.Serializer):
    """A change of type or strength."""

    id = serializers.CharField()
    oldType = serializers.CharField()
    newType = serializers.CharField()
    oldStrength = serializers.FloatField()
    newStrength = serializers.FloatField()
    reason = Unset()
    actor = serializers.CharField()
    timestamp = Time()
