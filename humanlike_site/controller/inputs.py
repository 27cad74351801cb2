"""A form's fields as components, and their values as the form would be posted."""

from datetime import UTC, datetime
from itertools import islice
from typing import Any

from django import forms
from django.utils.html import strip_tags

from humanlike_site.controller.browser import Form
from humanlike_site.controller.components import Component
from memory.core.errors import Problem

_MOST_OPTIONS = 100
# Other widgets, such as passwords and files, are shown as disabled and with no value.
_TEXT = (
    forms.TextInput,
    forms.Textarea,
    forms.NumberInput,
    forms.EmailInput,
    forms.URLInput,
    forms.SplitDateTimeWidget,
    forms.HiddenInput,
)


def input_for(bound: forms.BoundField) -> Component:
    field, value = bound.field, bound.value()
    widget = getattr(field.widget, "widget", field.widget)  # The admin wraps a related field's widget.
    props = {"label": str(bound.label), "name": bound.html_name, "required": field.required}
    props |= {"help": strip_tags(str(field.help_text))} if field.help_text else {}
    component = Component(
        f"field-{bound.html_name}", "TextInput", props, source=bound, visible=not bound.is_hidden
    )
    component.disabled = field.disabled
    if isinstance(widget, forms.CheckboxInput):
        component.type, value = "Checkbox", bool(value)
    elif isinstance(widget, forms.widgets.ChoiceWidget):
        component.type = "Select"
        props |= {"options": _options(field, widget), "multiple": widget.allow_multiple_selected}
        chosen = (
            [str(item) for item in widget.format_value(value)]
            if not isinstance(widget, forms.NullBooleanSelect)
            else [widget.format_value(value)]
        )
        value = chosen if widget.allow_multiple_selected else next(iter(chosen), "")
    elif isinstance(widget, _TEXT):
        value = (
            f"{value:%Y-%m-%d %H:%M:%S}"
            if isinstance(value, datetime)
            else ""
            if value is None
            else str(value)
        )
    else:
        component.disabled, value = True, None
    component.state = {"value": value, "errors": []}
    return component


def _options(field: Any, widget: Any) -> list[dict[str, str]]:
    if not isinstance(field, forms.ModelChoiceField):
        return [
            {"value": str(value), "label": str(label)}
            for value, label in islice(widget.choices, _MOST_OPTIONS)
        ]
    assert field.queryset is not None
    rows = [{"value": str(row.pk), "label": str(row)} for row in field.queryset[:_MOST_OPTIONS]]
    return rows if field.required else [{"value": "", "label": "---"}, *rows]


def choose(component: Component, wanted: Any) -> dict[str, str]:
    """An option by its value or its label. A related row can also be named by its id, whether listed or not."""
    text = "" if wanted is None else str(wanted).lower() if isinstance(wanted, bool) else str(wanted)
    options: list[dict[str, str]] = component.props["options"]
    rows = getattr(getattr(component.source, "field", None), "queryset", None)
    if rows is not None and text:
        has_ref = isinstance(wanted, str) and hasattr(rows.model, "ref")
        found = [
            *(rows.filter(pk=text)[:1] if text.isdecimal() and len(text) < 19 else ()),
            *(rows.filter(ref=text)[:2] if has_ref else ()),
        ]
        options = [{"value": str(row.pk), "label": str(row)} for row in found[:1]] or options
        if found:
            return options[0]
    for key in ("value", "label"):
        if option := next((option for option in options if option[key].casefold() == text.casefold()), None):
            return option
    raise Problem.at("payload", f"'{text[:200]}' is not an option of {component.id}.")


def posted(component: Component) -> Form:
    """What a browser would send for it."""
    bound, name, value = component.source, component.props["name"], component.state["value"]
    if component.disabled or value is False:
        return {}
    form = {name: value if isinstance(value, list) else ["on" if value is True else value]}
    if bound and isinstance(bound.field.widget, forms.SplitDateTimeWidget):
        form = dict(zip((f"{name}_0", f"{name}_1"), ([part] for part in _day_and_time(value)), strict=True))
    return form


def _day_and_time(text: str) -> tuple[str, str]:
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return text.partition(" ")[::2]  # The form will say what is wrong with it.
    return moment.date().isoformat(), f"{moment:%H:%M:%S}"
