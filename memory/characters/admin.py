from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from memory.characters.models import Scene
from memory.core.access.scoped_admin import ScopedAdmin, ScopedFilter


@admin.register(Scene)
class SceneAdmin(ScopedAdmin):
    list_display = ["ref", "workspace"]
    list_filter = [("workspace", ScopedFilter)]
    list_select_related = ["workspace"]
    search_fields = ["ref"]
    ordering = ["ref"]
    fixed_fields = ("workspace", "ref")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # What was said in a deleted scene would have to be lost, or become known everywhere.
        return False
