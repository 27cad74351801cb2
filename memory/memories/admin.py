from typing import Any, Unpack, cast

from django import forms
from django.contrib import admin, messages
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from memory.core.access.admin_filters import ChoiceFilter, ValueFilter
from memory.core.access.rights import Access
from memory.core.access.scoped_admin import ScopedAdmin, ScopedFilter, access_of
from memory.core.errors import Problem
from memory.core.forms import Lines, refused_at
from memory.history.admin import ShowsChanges
from memory.memories import curation, triggers
from memory.memories.facts import delete_memory
from memory.memories.models import Memory
from memory.memories.services import create_memory, edit_memory
from memory.memories.types import MemoryValues


class MemoryForm(forms.ModelForm):
    tags = Lines(label=_("Tags"), help_text=_("One a line."))
    trigger_keys = Lines(
        label=_("Trigger keys"), help_text=_("One a line. With any, it is recalled only when one is said.")
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["trigger_keys"] = self.instance.triggers.get("keys", [])

    def clean_trigger_keys(self) -> list[str]:
        keys = list(self.cleaned_data["trigger_keys"])
        with refused_at(self, "trigger_keys"):
            triggers.check({"keys": keys})
        return keys

    def clean(self) -> None:
        super().clean()
        given, memory = self.cleaned_data, self.instance
        character = memory.character if memory.pk else given.get("character")
        for name in ("person", "scene"):
            if character and given.get(name) and given[name].workspace_id != character.workspace_id:
                self.add_error(name, _("Belongs to another workspace than the character."))
        if not memory.pk:
            kind = Memory.Kind.SCENE if given.get("scene") else Memory.Kind.SELF
            memory.kind = Memory.Kind.INTERACTION if given.get("person") else kind
        elif memory.kind != Memory.Kind.INTERACTION and bool(given.get("scene")) != (
            memory.kind == Memory.Kind.SCENE
        ):
            self.add_error("scene", _("A scene memory needs a scene, and a memory about itself takes none."))


class AttentionFilter(admin.SimpleListFilter):
    title = _("needs attention")
    parameter_name = "review"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("waiting", _("Extracted, and not reviewed")), ("duplicates", _("Duplicates"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Memory]) -> QuerySet[Memory]:
        if self.value() == "duplicates":
            return curation.with_twins(queryset)
        return curation.awaiting_review(queryset) if self.value() == "waiting" else queryset


class SourceFilter(ValueFilter):
    known = ("ADMIN", "AGENT", "API", Memory.EXTRACTED, "IMPORT", "LOREBOOK")


def _setting(name: str, title: Any, **values: Unpack[MemoryValues]) -> Any:
    """A bulk action that gives each selected memory these values."""

    def action(page: "MemoryAdmin", request: HttpRequest, memories: QuerySet[Memory]) -> None:
        for memory in memories:
            edit_memory(access_of(request), memory, values | {"reviewed": True})
        page.message_user(request, _("Memories changed: %d.") % len(memories))

    action.__name__ = name
    return admin.action(action, description=title, permissions=["change"])


@admin.register(Memory)
class MemoryAdmin(ShowsChanges, ScopedAdmin):
    form = MemoryForm
    list_display = ["opening", "character", "person", "scene", "importance", "status", "source", "at"]
    list_filter = [
        AttentionFilter,
        *((name, ScopedFilter) for name in ("character", "person", "scene")),
        *((name, ChoiceFilter) for name in ("kind", "importance", "status")),
        ("source", SourceFilter),
    ]
    actions = [
        _setting("approve", _("Mark as reviewed")),
        _setting("archive", _("Archive"), status=Memory.Status.ARCHIVED),
        _setting("restore", _("Restore"), status=Memory.Status.ACTIVE),
        _setting("pin", _("Pin"), importance=Memory.Importance.CORE),
        "merge",
    ]
    list_select_related = ["character", "person", "scene"]
    search_fields = ["content", "=ref", "=person__ref"]
    autocomplete_fields = ["person"]
    fixed_fields = ("character", "person")
    readonly_fields = ["source", "said_in", "access_count", "similar"]
    fieldsets = [
        (None, {"fields": ["character", "content", "importance", "status", "type", "tags"]}),
        (
            _("Who knows it"),
            {"fields": ["person", "shareable", "scene", "inheritable", "expires_at", "trigger_keys"]},
        ),
        (_("Where it came from"), {"fields": readonly_fields}),
    ]

    @admin.display(description=_("content"))
    def opening(self, memory: Memory) -> str:
        return Truncator(memory.content).chars(100)

    @admin.display(description=_("said in"))
    def said_in(self, memory: Memory) -> str:
        rows = memory.evidence.select_related("document").reverse()[:10] if memory.pk else ()
        links = (
            (
                reverse("admin:context_message_change", args=[e.document_id]),
                Truncator(e.document.text).chars(160),
            )
            for e in rows
        )
        return format_html_join("", '<p><a class="hl-link" href="{}">{}</a></p>', links) or "-"

    @admin.display(description=_("trigger keys"))
    def trigger_keys(self, memory: Memory) -> str:
        return ", ".join(memory.triggers.get("keys", []))

    @admin.display(description=_("likely duplicates"))
    def similar(self, memory: Memory) -> str:
        access = Access.of_system(memory.character.workspace_id) if memory.pk else None
        others = curation.likely_duplicates(access, memory) if access else []
        links = (
            (reverse("admin:memory_memory_change", args=[other.pk]), self.opening(other)) for other in others
        )
        return format_html_join("", '<p><a class="hl-link" href="{}">{}</a></p>', links) or "-"

    @admin.action(description=_("Merge"), permissions=["change"])
    def merge(self, request: HttpRequest, memories: QuerySet[Memory]) -> None:
        try:
            kept = curation.merge(access_of(request), list(memories))
        except Problem as problem:
            self.message_user(request, problem.message, messages.ERROR)
        else:
            self.message_user(request, _("Merged into: %s") % self.opening(kept))

    def row_state(self, row: Memory) -> dict[str, Any]:
        return {"id": row.ref, "content": row.content}

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Memory], term: str
    ) -> tuple[Any, bool]:
        """What recall would find comes first. Then any that holds the very words, archived ones too."""
        literal, _repeats = super().get_search_results(request, queryset, term)
        if not term.strip():
            return literal, False
        if request.method == "GET" and not curation.rankable(queryset)[1]:
            note = _(
                "There are too many memories to search by meaning. All were searched for these exact words."
            )
            self.message_user(request, note)
        if not (best := curation.ranked(access_of(request), queryset, term)):
            return literal, False
        found = literal | queryset.filter(document__in=best)
        rank = Case(*(When(document=pk, then=place) for place, pk in enumerate(best)), default=len(best))
        return found if "o" in request.GET else found.order_by(rank, "-pk"), False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Memory]:
        return super().get_queryset(request).filter(deleted=False)

    def save_model(self, request: HttpRequest, obj: Memory, form: Any, change: bool) -> None:
        access = access_of(request)
        names = set(form.changed_data if change else form.cleaned_data) - {"character", "trigger_keys"}
        values = cast(MemoryValues, {name: form.cleaned_data[name] for name in names})
        if "trigger_keys" in form.changed_data:
            values["triggers"] = {"keys": form.cleaned_data["trigger_keys"] or None}
        if change:
            edit_memory(access, obj, values | {"reviewed": True})
        else:
            made = create_memory(
                access, obj.character, values | {"kind": obj.kind, "source": access.via.upper()}
            )
            obj.pk, obj.ref = made.pk, made.ref

    def delete_model(self, request: HttpRequest, obj: Memory) -> None:
        delete_memory(access_of(request), obj)
