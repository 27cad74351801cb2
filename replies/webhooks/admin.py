from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from memory.core.access.admin_filters import ChoiceFilter
from memory.core.access.scoped_admin import RecordAdmin, ScopedAdmin, ScopedFilter, access_of
from memory.core.errors import Problem
from memory.core.forms import refused_at
from replies.webhooks.models import Dispatch, Webhook
from replies.webhooks.services import change_webhook, check_url, create_webhook, delete_webhook
from replies.webhooks.types import WebhookValues


class WebhookForm(forms.ModelForm):
    url_problem: Problem | None = None

    def clean_url(self) -> str:
        url = str(self.cleaned_data["url"])
        with refused_at(self, "url"):
            if self.url_problem:
                raise self.url_problem
        return url


@admin.register(Webhook)
class WebhookAdmin(ScopedAdmin):
    operable = False
    form = WebhookForm
    list_display = ["url", "workspace", "character", "enabled", "last_error"]
    list_filter = [("workspace", ScopedFilter), "enabled"]
    list_select_related = ["workspace"]
    fields = ["workspace", "url", "character", "enabled"]
    fixed_fields = ("workspace",)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Checked here, because the form runs in a transaction, which must not wait for DNS.
        if "url" in request.POST and (
            self.has_add_permission(request) or self.has_change_permission(request)
        ):
            try:
                check_url(request.POST["url"].strip())
            except Problem as problem:
                request.url_problem = problem  # type: ignore[attr-defined]
        return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, **kwargs)
        # Django makes a new class for each request.
        form.url_problem = getattr(request, "url_problem", None)
        return form

    def save_model(self, request: HttpRequest, obj: Webhook, form: Any, change: bool) -> None:
        access = access_of(request).within(obj.workspace_id)
        values: WebhookValues = {"url": obj.url, "character": obj.character, "enabled": obj.enabled}
        if change:
            change_webhook(access, obj, values)
        else:
            made = create_webhook(access, values)
            obj.pk, obj.ref, obj.secret = made.pk, made.ref, made.secret

    def delete_model(self, request: HttpRequest, obj: Webhook) -> None:
        delete_webhook(access_of(request), obj)

    def response_add(self, request: HttpRequest, obj: Webhook, post_url_continue: Any = None) -> HttpResponse:
        return self.show_once(request, _("Your webhook's signing secret"), obj.secret)


class StateFilter(ChoiceFilter):
    implied = {Dispatch.State.PENDING: Q(next_at__isnull=False)}


@admin.register(Dispatch)
class DispatchAdmin(RecordAdmin):
    operable = False
    list_display = fields = ["event", "webhook", "state", "attempts", "status", "error", "next_at"]
    list_filter = [("webhook", ScopedFilter), ("state", StateFilter)]
    list_select_related = ["event", "webhook"]
