from typing import Any, cast

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from humanlike_site.transfer.imports.files import delete_upload
from humanlike_site.transfer.imports.models import Upload
from humanlike_site.transfer.imports.summary import summary
from humanlike_site.transfer.imports.types import JobOptions
from humanlike_site.transfer.imports.uploads import confirm_upload, start_upload
from memory.characters.models import Character
from memory.core.access.scoped_admin import ScopedAdmin, access_of
from memory.core.errors import Problem
from memory.language.zones import validate_zone
from memory.refs import validate_ref

# A file may turn out to hold any of these.
_NEEDED = [
    "memory.change_character",
    "memory.add_memory",
    "memory.change_memory",
    "context.add_message",
    "context.change_novel",
]


def _text(label: Any, help_text: Any, validator: Any = validate_ref) -> forms.CharField:
    widget, validators = widgets.UnfoldAdminTextInputWidget, [validator] if validator else []
    return forms.CharField(
        label=label, help_text=help_text, required=False, max_length=200, widget=widget, validators=validators
    )


def _refused(problem: Problem) -> HttpResponse:
    return HttpResponse(
        problem.message, "text/plain; charset=utf-8", problem.reason.status, headers=problem.headers()
    )


class UploadForm(forms.ModelForm):
    upload = forms.FileField(
        label=_("File"),
        widget=widgets.UnfoldAdminFileFieldWidget,
        help_text=_(
            "A character card, World Info, a SillyTavern or Telegram chat, a table of memories, or a manuscript."
        ),
    )
    character = _text(_("Character"), _("The id of whom it is for. A card's name by default."))
    dry_run = forms.BooleanField(
        label=_("Show what would happen first"),
        required=False,
        initial=True,
        widget=widgets.UnfoldBooleanWidget,
    )
    replace = forms.BooleanField(
        label=_("Overwrite what is there with other values"),
        required=False,
        widget=widgets.UnfoldBooleanWidget,
    )
    user = _text(_("User"), _("Whose chat it is, or whom memories with no user are about."))
    scene = _text(_("Scene"), _("The scene that it belongs to."))
    speaker = _text(_("Speaker"), _("The name, in a chat, of whom the character plays."), None)
    chat = _text(_("Chat"), _("Of a file with several chats, the name of the only one to take."), None)
    public = forms.BooleanField(
        label=_("Every user may hear the rows that have no user"),
        required=False,
        widget=widgets.UnfoldBooleanWidget,
    )
    conversation = _text(_("Conversation"), _("The id for a chat. One from the file by default."))
    novel = _text(_("Novel"), _("A manuscript's id. The file's name by default."))
    timezone = _text(_("Time zone"), _("For times with no zone. The character's by default."), validate_zone)
    date_order = forms.ChoiceField(
        label=_("Order of dates"),
        required=False,
        choices=[("", _("As the file shows")), ("dmy", _("Day first")), ("mdy", _("Month first"))],
        widget=widgets.UnfoldAdminSelectWidget,
    )


@admin.register(Upload)
class UploadAdmin(ScopedAdmin):
    operable = False  # An agent cannot choose a file, and has the API for this.
    deletes_in_steps = True
    form = UploadForm
    list_display = ["name", "state", "actor", "workspace", "created_at"]
    list_select_related = ["workspace"]
    ordering = ["-pk"]
    fieldsets = [
        (None, {"fields": ["workspace", "upload", "character", "dry_run", "replace"]}),
        (
            _("If the file does not say"),
            {
                "fields": [
                    "user",
                    "scene",
                    "speaker",
                    "chat",
                    "public",
                    "conversation",
                    "novel",
                    "timezone",
                    "date_order",
                ]
            },
        ),
    ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and request.user.has_perms(_NEEDED)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Upload, form: Any, change: bool) -> None:
        options = {name: value for name, value in form.cleaned_data.items() if value and name != "workspace"}
        file = options.pop("upload")
        access = access_of(request).within(obj.workspace_id)
        obj.pk = start_upload(access, file.name, file.read(), cast(JobOptions, options)).pk

    def delete_model(self, request: HttpRequest, obj: Upload) -> None:
        delete_upload(obj.pk)

    def response_add(self, request: HttpRequest, obj: Upload, post_url_continue: Any = None) -> HttpResponse:
        return HttpResponseRedirect(reverse("admin:humanlike_site_upload_change", args=[obj.pk]))

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        buttons = {"show_save_and_continue": False, "show_save_and_add_another": False}
        try:
            # `changeform_view` would store the whole file in one transaction.
            return cast(HttpResponse, self._changeform_view(request, None, form_url, buttons))
        except Problem as problem:
            return _refused(problem)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_view_permission(request) or (
            request.method == "POST" and not self.has_add_permission(request)
        ):
            raise PermissionDenied
        if (upload := self.get_object(request, object_id)) is None:
            raise Http404
        if request.method == "POST":
            try:
                confirm_upload(access_of(request), upload)
            except Problem as problem:
                return _refused(problem)
            return HttpResponseRedirect(request.path)
        if "json" in request.GET:
            return JsonResponse({"state": upload.state, "percent": upload.percent})
        context = {
            "summary": list(summary(upload.report)) if upload.report else [],
            "characters": Character.objects.filter(
                workspace=upload.workspace_id, ref__in=upload.report.get("characters", [])[:5]
            ),
        }
        return self.show(request, upload, "admin/upload.html", upload.name, context)
