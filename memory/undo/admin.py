from django.contrib import admin, messages
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from memory.core.access.admin_filters import ChoiceFilter, ValueFilter
from memory.core.access.scoped_admin import RecordAdmin, ScopedFilter, access_of
from memory.core.errors import Problem
from memory.history.models import Change
from memory.memories.models import Memory
from memory.undo.services import undo


class ViaFilter(ValueFilter):
    known = ("admin", "agent", "api", "system")


@admin.register(Change)
class ChangeAdmin(RecordAdmin):
    list_display = ["at", "action", "difference", "character", "actor", "via"]
    list_filter = [("character", ScopedFilter), ("action", ChoiceFilter), ("via", ViaFilter)]
    creation_field = "at"
    list_select_related = ["character"]
    fields = ["at", "action", "memory", "relationship", "actor", "via", "reason", "before", "after"]
    actions = ["undo_changes"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Change]:
        # A running import's memories are hidden, and so are their changes.
        is_shown = Q(memory=None) | Exists(Memory.objects.filter(pk=OuterRef("memory")))
        return super().get_queryset(request).filter(is_shown)

    @admin.display(description=_("what"))
    def difference(self, change: Change) -> str:
        before, after = change.before, change.after
        if not before or after["deleted"]:
            return Truncator(after.get("content") or after["related_ref"]).chars(120)
        shown = {
            name: (before.get(name), value)
            for name, value in after.items()
            if name not in ("curated", "reviewed")
        }
        return Truncator(
            "; ".join(f"{name}: {old} → {new}" for name, (old, new) in shown.items() if old != new)
        ).chars(200)

    @admin.action(description=_("Undo the selected changes"), permissions=["operate"])
    def undo_changes(self, request: HttpRequest, changes: QuerySet[Change]) -> None:
        for change in changes.order_by("-pk"):
            try:
                undo(access_of(request), change)
            except Problem as problem:
                self.message_user(request, problem.message, messages.ERROR)
            else:
                self.message_user(request, _("Undone: %s") % self.difference(change))
