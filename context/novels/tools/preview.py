"""The admin's preview of a build."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from context.novels.models import Novel
from context.novels.tools.build import build
from context.novels.tools.serializers import BuildOptions
from memory.redaction.rules import redactor


class _Cursor(forms.Form):
    chapter = forms.ChoiceField(label=_("Chapter"), widget=widgets.UnfoldAdminSelectWidget)
    text = forms.CharField(
        label=_("Text up to the cursor"),
        required=False,
        widget=widgets.UnfoldAdminTextareaWidget({"rows": 6}),
        help_text=_("Leave it empty to use the chapter as it is stored."),
    )
    max_tokens = forms.IntegerField(
        label=_("Tokens"),
        initial=4000,
        min_value=16,
        max_value=200_000,
        widget=widgets.UnfoldAdminIntegerFieldWidget,
    )


def preview(novel: Novel, posted: QueryDict | None) -> dict[str, Any]:
    form: Any = _Cursor(posted)
    form.fields["chapter"].choices = [
        (ref, f"{n}. {title}") for ref, n, title in novel.chapters.values_list("ref", "number", "title")
    ]
    facts = {}
    if form.is_valid():
        given = form.cleaned_data
        options = BuildOptions().run_validation({"max_tokens": given["max_tokens"]})
        built = build(novel, given["chapter"], given["text"] or None, options, redactor(novel.workspace_id))
        facts = {"prompt": built["prompt"], "metadata": built["metadata"]}
    return {
        "form": form,
        **facts,
        "components": lambda: {"form": form, "buttons": {"run": _("Build")}, "facts": facts},
    }
