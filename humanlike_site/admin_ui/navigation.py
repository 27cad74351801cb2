from typing import Any

from django.apps import apps
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

# Each model with its icon. One that is registered and not named here is listed last.
_GROUPS: dict[Any, dict[str, str]] = {
    _("Minds"): {
        "memory.character": "face",
        "humanlike_site.upload": "upload_file",
        "memory.memory": "psychology",
        "memory.relationship": "hub",
        "memory.change": "history",
        "memory.person": "person",
        "memory.scene": "landscape",
    },
    _("Chats"): {
        "context.conversation": "forum",
        "context.message": "chat",
        "replies.reply": "schedule_send",
    },
    _("Writing"): {
        "context.novel": "menu_book",
        "context.chapter": "article",
        "context.element": "category",
        "context.link": "link",
    },
    _("Connections"): {
        "humanlike_site.tab": "smart_toy",
        "memory.apikey": "key",
        "replies.webhook": "webhook",
        "replies.dispatch": "outbox",
        "replies.event": "bolt",
        "replies.consumer": "sync",
    },
    _("Access"): {
        "memory.workspace": "workspaces",
        "memory.redaction": "visibility_off",
        "auth.user": "badge",
        "auth.group": "group",
    },
}


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    named = {label for group in _GROUPS.values() for label in group}
    others = {
        label: "table" for model in admin.site._registry if (label := model._meta.label_lower) not in named
    }
    groups = (
        (title, [item for label in group if (item := _item(request, label, group[label]))])
        for title, group in (*_GROUPS.items(), ("", others))
    )
    return [{"title": title, "separator": True, "items": items} for title, items in groups if items]


def _item(request: HttpRequest, label: str, icon: str) -> dict[str, Any] | None:
    model = apps.get_model(label)
    if not admin.site.get_model_admin(model).has_view_permission(request):
        return None
    return {
        "title": capfirst(model._meta.verbose_name_plural),
        "icon": icon,
        "link": reverse(f"admin:{label.replace('.', '_')}_changelist"),
    }
