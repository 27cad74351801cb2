from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from memory.core.access.scoped_admin import ScopedAdmin, ScopedFilter, access_of
from memory.history.admin import ShowsChanges
from memory.relationships.models import Relationship
from memory.relationships.services import delete_relationship, put_relationship
from memory.relationships.types import RelationshipValues


@admin.register(Relationship)
class RelationshipAdmin(ShowsChanges, ScopedAdmin):
    list_display = ["related_ref", "character", "type", "strength", "updated_at"]
    list_filter = [("character", ScopedFilter)]
    list_select_related = ["character"]
    search_fields = ["related_ref", "description"]
    fields = ["character", "related_ref", "chosen_type", "strength", "description"]
    fixed_fields = ("character", "related_ref")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Relationship]:
        return super().get_queryset(request).filter(deleted=False)

    def save_model(self, request: HttpRequest, obj: Relationship, form: Any, change: bool) -> None:
        access = access_of(request).within(obj.character.workspace_id)
        values = RelationshipValues(
            chosen_type=obj.chosen_type, strength=obj.strength, description=obj.description
        )
        saved, _ = put_relationship(access, obj.character, obj.related_ref, values)
        obj.pk, obj.ref = saved.pk, saved.ref

    def delete_model(self, request: HttpRequest, obj: Relationship) -> None:
        delete_relationship(access_of(request), obj)
