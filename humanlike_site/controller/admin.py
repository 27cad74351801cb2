"""A person watches an agent's tab, pauses it, or takes its form over."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from humanlike_site.controller.models import Tab
from memory.core.access.scoped_admin import RecordAdmin


@admin.register(Tab)
class TabAdmin(RecordAdmin):
    operable = False
    list_display = ["watch_link", "key", "url", "paused", "used_at"]
    list_display_links = None
    list_select_related = ["key"]
    fields = ["key", "url", "paused", "used_at"]
    ordering = ["-used_at"]
    always_sorted = True
    extra_pages = {"watch": _("Watch")}

    @admin.display(description=_("id"))
    def watch_link(self, tab: Tab) -> str:
        return format_html(
            '<a class="hl-link" href="{}">{}</a>',
            reverse("admin:humanlike_site_tab_watch", args=[tab.pk]),
            tab.ref,
        )

    def watch_page(self, request: HttpRequest, tab: Tab) -> HttpResponse:
        if request.method == "POST":
            tab.paused = request.POST.get("do") != "resume"
            tab.save(update_fields=["paused"])
        elif "json" not in request.GET:
            return self.show(request, tab, "admin/watch.html", _("Watching %s") % tab.key.name, {})
        state: dict[str, Any] = {
            name: getattr(tab, name)
            for name in ("url", "draft", "errors", "focus", "paused", "actions", "messages", "opened")
        }
        return JsonResponse(state | {"page": [tab.url, tab.visits]})
