from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from context.conversations.models import Conversation
from humanlike_site.admin_ui.conversations.bubbles import bubbles, newest_first
from memory.core.access.scoped_admin import RecordAdmin, ScopedAdmin, ScopedFilter, access_of
from replies.conversations.services import erase_conversation


@admin.register(Conversation)
class ConversationAdmin(RecordAdmin):
    list_display = ["ref", "character", "person", "is_group", "scene", "last_at", "created_at", "transcript"]
    list_filter = [("character", ScopedFilter), "is_group"]
    list_select_related = ["character", "person", "scene"]
    search_fields = ["ref", "person__ref"]
    creation_field = "created_at"
    deletes_in_steps = True
    fields = [*list_display, "timezone", "user_messages"]
    extra_pages = {"chat": _("Read as a chat")}
    readonly_fields = ["transcript"]

    @admin.display(description=_("transcript"))
    def transcript(self, conversation: Conversation) -> str:
        url = reverse("admin:context_conversation_chat", args=[conversation.pk])
        return format_html('<a class="hl-link" href="{}">{}</a>', url, _("Read as a chat"))

    def chat_page(self, request: HttpRequest, conversation: Conversation) -> HttpResponse:
        if not request.user.has_perm("context.view_message"):
            raise PermissionDenied
        page = Paginator(newest_first(conversation), 100).get_page(request.GET.get("page"))
        shown = bubbles(conversation, list(page))
        context = {"page": page, "bubbles": shown, "components": lambda: {"items": {"bubbles": shown}}}
        return self.show(request, conversation, "admin/chat.html", conversation, context)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(ScopedAdmin.has_delete_permission(self, request, obj))

    def delete_model(self, request: HttpRequest, obj: Conversation) -> None:
        erase_conversation(access_of(request), obj)
