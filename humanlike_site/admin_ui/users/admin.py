from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from humanlike_site.users.services import erase_user
from memory.characters.models import Person
from memory.core.access.scoped_admin import RecordAdmin, ScopedAdmin, ScopedFilter, access_of


@admin.register(Person)
class PersonAdmin(RecordAdmin):
    list_display = ["ref", "workspace", "created_at"]
    list_filter = [("workspace", ScopedFilter)]
    list_select_related = ["workspace"]
    search_fields = ["ref"]
    ordering = ["ref"]
    creation_field = "created_at"
    deletes_in_steps = True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(ScopedAdmin.has_delete_permission(self, request, obj))

    def delete_model(self, request: HttpRequest, obj: Person) -> None:
        # Django has just logged the deletion under the user's id. Erasing takes that entry too.
        erase_user(access_of(request), obj)
