from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memory.access.models import Right
from memory.api.fields import PageQuery, Time, Unset
from memory.api.views import list_of, operation, render
from memory.characters.models import Scene
from memory.errors import Problem
from memory.history.models import Change
from memory.history.undoing import undo
from memory.memories.api import OfCharacter
from memory.memories.changes import find_memory
from memory.relationships.changes import find_relationship

# A snapshot is kept under the model's names. The rest differ from the API's only by their case.
_NAMES = {
    "at": "interactionTime",
    "chosen_type": "relationshipType",
    "related_ref": "relatedCharacterId",
    "scene_id": "eraId",
    "session_ref": "interactionSessionId",
    "source_ref": "sourceId",
    "user_data": "userRelatedData",
}


class StateOut(serializers.DictField):
    def to_representation(self, value: dict[str, Any]) -> dict[str, Any]:
        if scene_id := value.get("scene_id"):
            value = value | {"scene_id": Scene.objects.get(pk=scene_id).ref}
        return {
            _NAMES.get(name) or name[0] + name.title().replace("_", "")[1:]: item
            for name, item in value.items()
        }


class ChangeOut(serializers.Serializer):
    id = serializers.CharField(source="ref")
    action = serializers.ChoiceField(Change.Action.values)
    actor = serializers.CharField(help_text="A key's name, a staff member, or 'extraction'.")
    via = serializers.CharField(help_text="api, admin, agent or system")
    reason = Unset()
    before = StateOut(allow_null=True)
    after = StateOut()
    timestamp = Time(source="at")


_CHANGES = list_of("changes", ChangeOut)


class MemoryChangesView(OfCharacter):
    @operation("list_memory_changes", Right.READ, {200: _CHANGES}, query=PageQuery)
    def get(self, request: Request, memory: str, **path: str) -> Response:
        """Oldest first. It works for a deleted memory too."""
        return self.page(
            "changes", find_memory(self.character().memories.all(), memory).changes.order_by("pk"), ChangeOut
        )


class RelationshipChangesView(OfCharacter):
    @operation("list_relationship_changes", Right.READ, {200: _CHANGES}, query=PageQuery)
    def get(self, request: Request, related: str, **path: str) -> Response:
        found = find_relationship(self.character(), related, deleted_too=True)
        return self.page("changes", found.changes.order_by("pk"), ChangeOut)


class UndoView(OfCharacter):
    @operation("undo_change", Right.WRITE, {201: ChangeOut})
    def post(self, request: Request, change: str, **path: str) -> Response:
        """Answers with the undoing change, so it needs `read` as well. After a later change, it is a 409."""
        self.access.require(Right.READ)
        if not (found := Change.objects.filter(character=self.character(), ref=change).first()):
            raise Problem.missing("change", change)
        return Response(render(ChangeOut, undo(self.access, found)), status=201)
