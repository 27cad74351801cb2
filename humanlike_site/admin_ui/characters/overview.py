"""A character's overview page: its main memories, and its relationships as a drawing."""

import math
from typing import Any

from memory.characters.models import Character
from memory.core.access.rights import Access
from memory.core.db.indexes import with_value
from memory.core.db.long_lists import head_of, tally
from memory.memories.models import Memory
from memory.memories.services import active_memories
from memory.relationships.models import Relationship

_CENTRE, _MOST_DRAWN = (300, 190), 14
_MAIN_MEMORIES = 15
_CHART_WIDTH, _CHART_HEIGHT = 160, 32


def overview_of(access: Access, character: Character) -> dict[str, Any]:
    rows = list(
        character.relationships.filter(deleted=False)
        .order_by("-strength", "pk")
        .prefetch_related("changes")[:_MOST_DRAWN]
    )
    others = Character.objects.filter(
        workspace=character.workspace_id, ref__in=[row.related_ref for row in rows]
    )
    names = {other.ref: str(other) for other in access.scope(others)}
    ties = [
        _tie(row, names.get(row.related_ref, row.related_ref), place / len(rows))
        for place, row in enumerate(rows)
    ]
    active = active_memories(character)
    memories: list[Memory] = []
    for level in reversed(Memory.Importance.values):
        if room := _MAIN_MEMORIES - len(memories):
            newest = head_of(with_value(active, "importance", level), room).ids[:room]
            memories += Memory.objects.filter(pk__in=newest).select_related("person").order_by("-pk")
    items = {
        "memories": [{"title": memory.content, "id": memory.ref} for memory in memories],
        "relationships": [
            {"title": tie["name"], "type": tie["row"].type, "strengths": tie["strengths"]} for tie in ties
        ],
    }
    return {
        "ties": ties,
        "memories": memories,
        "total": tally(active),
        "components": lambda: {"items": items},
    }


def _tie(relationship: Relationship, name: str, turn: float) -> dict[str, Any]:
    """A stronger tie is drawn closer, and thicker."""
    reach, angle = 1 - 0.35 * relationship.strength, 2 * math.pi * turn - 0.5
    changes = sorted(relationship.changes.all(), key=lambda change: change.pk)
    began, span = changes[0].at, (changes[-1].at - changes[0].at).total_seconds() or 1
    heights = [round(2 + (_CHART_HEIGHT - 4) * (1 - change.after["strength"])) for change in changes]
    # It holds its level from one change to the next, and on to the right edge.
    steps = [
        f"H{round((c.at - began).total_seconds() / span * _CHART_WIDTH * 0.9)}V{y}"
        for c, y in zip(changes, heights, strict=True)
    ]
    return {
        "row": relationship,
        "name": name,
        "label": Relationship.Type(relationship.type).label,
        "x": round(_CENTRE[0] + 260 * reach * math.cos(angle)),
        "y": round(_CENTRE[1] + 160 * reach * math.sin(angle)),
        "width": round(1 + 5 * relationship.strength),
        "chart": f"M0 {heights[0]}{''.join(steps)}H{_CHART_WIDTH}",
        "strengths": [change.after["strength"] for change in changes],
    }
