from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from unfold import widgets

from memory.access.scoped_admin import ScopedAdmin, ScopedFilter, access_of
from memory.characters.changes import SETTINGS
from memory.characters.models import Character
from memory.forms import refused_at
from replies.characters.changes import delete_character, put_character
from replies.pacing import options
from replies.pacing.models import overrides_of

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


@admin.register(Character)
class CharacterAdmin(ScopedAdmin):
    form = CharacterForm
    list_display = ["ref", "name", "workspace", "timezone", "created_at"]
    list_filter = [("workspace", ScopedFilter)]
    list_select_related = ["workspace"]
    search_fields = ["ref", "name"]
    ordering = ["ref"]
    fixed_fields = ("workspace", "ref")
    fieldsets = [
        (None, {"fields": ["workspace", "ref", "name", "persona", "timezone"]}),
        (
            _("Listening"),
            {"fields": [name for name in SETTINGS if name not in ("name", "persona", "timezone")]},
        ),
        (_("Pacing"), {"fields": list(_PACING), "description": _("An empty option follows the preset.")}),
    ]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        # A read-only page can show the model's own fields, and not the form's.
        return self.fieldsets[:-1] if obj and not self.has_change_permission(request, obj) else self.fieldsets

    def save_model(self, request: HttpRequest, obj: Character, form: Any, change: bool) -> None:
        given = {name: getattr(obj, name) for name in SETTINGS} | {"pacing": form.pacing()}
        obj.pk = put_character(access_of(request).within(obj.workspace_id), obj.ref, given)[0].pk

    def delete_model(self, request: HttpRequest, obj: Character) -> None:
        delete_character(access_of(request), obj)
