"""What the services take. None restores a default."""

from datetime import datetime
from typing import Any, TypedDict


class RelationshipValues(TypedDict, total=False):
    chosen_type: str | None
    strength: float | None
    description: str | None
    metadata: dict[str, Any] | None
    deleted: bool


class NewInteraction(TypedDict, total=False):
    ref: str
    type: str
    description: str
    at: datetime
    metadata: dict[str, Any]
    strength_change: float
