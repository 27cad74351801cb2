from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from memory.core.access.admin_filters import ChoiceFilter
from memory.core.access.scoped_admin import RecordAdmin, ScopedAdmin, ScopedFilter, access_of
from replies.events.models import Consumer, Event


@admin.register(Event)
class EventAdmin(RecordAdmin):
    list_display = ["seq", "type", "character_ref", "conversation_ref", "at"]
    list_filter = [("workspace", ScopedFilter), ("type", ChoiceFilter)]
    creation_field = "at"
    search_fields = ["=character_ref", "=conversation_ref"]
    fields = ["workspace", *list_display, "data"]


@admin.register(Consumer)
class ConsumerAdmin(RecordAdmin):
    list_display = fields = ["name", "workspace", "key", "characters", "cursor", "lease_until"]
    list_select_related = ["workspace", "key"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # An agent acts as a key, and no key may end another's consumer.
        return access_of(request).key_id is None and bool(
            ScopedAdmin.has_delete_permission(self, request, obj)
        )
