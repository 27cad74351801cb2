from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from memory.access.scoped_admin import ScopedAdmin, ScopedFilter, access_of
from memory.forms import Lines, refused_at
from memory.history.admin import ShowsChanges
from memory.memories import triggers
from memory.memories.changes import create_memory, edit_memory
from memory.memories.facts import delete_memory
from memory.memories.models import Memory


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


@admin.register(Memory)
class MemoryAdmin(ShowsChanges, ScopedAdmin):
    form = MemoryForm
    list_display = ["opening", "character", "person", "scene", "importance", "status", "source", "at"]
    list_filter = [("character", ScopedFilter), "kind", "importance", "status", "source"]
    list_select_related = ["character", "person", "scene"]
    search_fields = ["content", "=ref", "=person__ref"]
    autocomplete_fields = ["person"]
    fixed_fields = ("character", "person")
    readonly_fields = ["source", "said_in", "access_count", "history"]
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
        return format_html_join("", '<p><a class="text-primary-600" href="{}">{}</a></p>', links) or "-"

    @admin.display(description=_("trigger keys"))
    def trigger_keys(self, memory: Memory) -> str:
        return ", ".join(memory.triggers.get("keys", []))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Memory]:
        return super().get_queryset(request).filter(deleted=False)

    def save_model(self, request: HttpRequest, obj: Memory, form: Any, change: bool) -> None:
        values = {
            name: value
            for name, value in form.cleaned_data.items()
            if not change or name in form.changed_data
        }
        values.pop("trigger_keys", None)
        if "trigger_keys" in form.changed_data:
            values["triggers"] = {"keys": form.cleaned_data["trigger_keys"] or None}
        if change:
            edit_memory(access_of(request), obj, values)
        else:
            made = create_memory(
                access_of(request), values.pop("character"), values | {"kind": obj.kind, "source": "ADMIN"}
            )
            obj.pk, obj.ref = made.pk, made.ref

    def delete_model(self, request: HttpRequest, obj: Memory) -> None:
        delete_memory(access_of(request), obj)
