"""A character's form, and the pages under it."""

from typing import Any, cast

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from unfold import widgets

from humanlike_site.admin_ui.characters.overview import overview_of
from humanlike_site.admin_ui.characters.playground import playground
from humanlike_site.transfer.exports.services import FORMATS, download
from memory.characters.models import Character
from memory.characters.services import SETTINGS
from memory.core import limits
from memory.core.access.scoped_admin import ScopedAdmin, ScopedFilter, access_of
from memory.core.errors import Problem
from memory.core.forms import refused_at
from replies.characters.services import delete_character, put_character
from replies.characters.types import CharacterValues
from replies.pacing import options
from replies.pacing.models import overrides_of
from replies.pacing.plan import plan

_PACING = dict(options.PacingIn().fields.items())


def _form_field(name: str, field: serializers.Field) -> forms.Field:
    """The form's twin of an API field, so that both allow the same values."""
    shared: dict[str, Any] = {"label": field.label, "required": False}
    if isinstance(field, serializers.ChoiceField):
        choices = [("", _("None")), *field.choices.items()]
        return forms.ChoiceField(choices=choices, widget=widgets.UnfoldAdminSelectWidget, **shared)
    if isinstance(field, serializers.IntegerField | serializers.FloatField):
        kind = forms.IntegerField if isinstance(field, serializers.IntegerField) else forms.FloatField
        widget = widgets.UnfoldAdminIntegerFieldWidget({"placeholder": getattr(options.Pacing, name)})
        shared |= {"min_value": field.min_value, "max_value": field.max_value}
        return kind(widget=widget, **shared)
    answers = [("unknown", _("Default")), ("true", _("Yes")), ("false", _("No"))]
    select = widgets.UnfoldAdminNullBooleanSelectWidget()
    select.choices = answers
    return forms.NullBooleanField(widget=select, **shared)


class _PacingForm(forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update(overrides_of(self.instance))

    def pacing(self) -> dict[str, Any]:
        return {name: value for name in _PACING if (value := self.cleaned_data.get(name)) not in (None, "")}

    def clean(self) -> None:
        super().clean()
        with refused_at(self, "min_delay_ms"):
            options.check(self.pacing())


CharacterForm = type(
    "CharacterForm", (_PacingForm,), {name: _form_field(name, f) for name, f in _PACING.items()}
)


_PacingOnly = type(
    "PacingOnly", (forms.Form,), {name: _form_field(name, field) for name, field in _PACING.items()}
)


def _preview(request: HttpRequest) -> HttpResponse:
    """How the options on the form, saved or not, would send a sample text."""
    form, text = _PacingOnly(request.POST), request.POST.get("sample", "")[: limits.TEXT_LENGTH]
    try:
        if not form.is_valid():
            name, errors = next(iter(form.errors.items()))
            raise Problem.at(str(form[name].label), str(errors[0]))
        overrides = {name: value for name, value in form.cleaned_data.items() if value != ""}
        options.check(overrides)
        steps = plan(text, options.resolve(overrides)) if text.strip() else []
    except Problem as problem:
        return JsonResponse({"chunks": [], "error": problem.message})
    return JsonResponse({"chunks": [step._asdict() for step in steps]})


@admin.register(Character)
class CharacterAdmin(ScopedAdmin):
    form = CharacterForm
    list_display = ["ref", "name", "workspace", "timezone", "created_at"]
    list_filter = [("workspace", ScopedFilter)]
    list_select_related = ["workspace"]
    search_fields = ["ref", "name"]
    ordering = ["ref"]
    always_sorted = True
    deletes_in_steps = True
    extra_pages = {
        "playground": _("Playground"),
        "mind": _("Memories and relationships"),
        "export": _("Import and export"),
    }
    change_form_after_template = "admin/pacing_preview.html"
    fixed_fields = ("workspace", "ref")
    fieldsets = [
        (None, {"fields": ["workspace", "ref", "name", "persona", "greeting", "timezone"]}),
        (
            _("Listening"),
            {
                "fields": [
                    name for name in SETTINGS if name not in ("name", "persona", "greeting", "timezone")
                ]
            },
        ),
        (_("Pacing"), {"fields": list(_PACING), "description": _("An empty option follows the preset.")}),
    ]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        # A read-only page can show the model's own fields, and not the form's.
        return self.fieldsets[:-1] if obj and not self.has_change_permission(request, obj) else self.fieldsets

    def get_urls(self) -> list[URLPattern]:
        return [
            path("pacing/", self.admin_site.admin_view(_preview), name="memory_character_pacing"),
            *super().get_urls(),
        ]

    def playground_page(self, request: HttpRequest, character: Character) -> HttpResponse:
        return playground(self, request, character)

    def mind_page(self, request: HttpRequest, character: Character) -> HttpResponse:
        if not request.user.has_perms(["memory.view_memory", "memory.view_relationship"]):
            raise PermissionDenied
        overview = overview_of(access_of(request), character)
        return self.show(request, character, "admin/character_overview.html", character, overview)

    def export_page(self, request: HttpRequest, character: Character) -> HttpResponse:
        if not request.user.has_perm("memory.view_memory"):
            raise PermissionDenied
        if (kind := request.GET.get("format", "")) in FORMATS and not getattr(request, "is_agent", False):
            return download(access_of(request), character, kind)
        context: dict[str, Any] = {
            "components": lambda: {"facts": {"route": f"/api/v1/characters/{character.ref}/export"}}
        }
        return self.show(request, character, "admin/export.html", character, context)

    def save_model(self, request: HttpRequest, obj: Character, form: Any, change: bool) -> None:
        values = cast(CharacterValues, {name: getattr(obj, name) for name in SETTINGS})
        values["pacing"] = form.pacing()
        obj.pk = put_character(access_of(request).within(obj.workspace_id), obj.ref, values)[0].pk

    def delete_model(self, request: HttpRequest, obj: Character) -> None:
        delete_character(access_of(request), obj)
