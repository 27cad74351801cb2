"""Chat with a character from the admin. It is a real conversation, with a user of the curator's own."""

from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextareaWidget

from context.conversations.models import Conversation
from context.conversations.services import Address, lock_conversation, lookup, open_conversation
from context.prompts.builder import Options, context_for_now
from humanlike_site.admin_ui.conversations.bubbles import bubbles, newest_first
from memory.characters.models import Character
from memory.core import limits
from memory.core.access.rights import Access
from memory.core.access.scoped_admin import ScopedAdmin, access_of
from memory.core.llm.client import is_used_for
from replies.conversations.services import erase_conversation
from replies.delivery.models import Reply
from replies.delivery.outbox import outbox_of
from replies.delivery.services import cancel_replies, schedule_reply
from replies.drafting.services import start_draft
from replies.turns.receive import receive_message

_BUTTONS = {
    "say": _("Say as the user"),
    "reply": _("Reply as the character"),
    "cancel": _("Stop the reply"),
    "reset": _("Start over"),
}


class _Line(forms.Form):
    text = forms.CharField(
        label=_("Text"), max_length=limits.TEXT_LENGTH, widget=UnfoldAdminTextareaWidget({"rows": 2})
    )


def playground(page: ScopedAdmin, request: HttpRequest, character: Character) -> HttpResponse:
    if not request.user.has_perms(["memory.view_memory", "context.view_message"]):
        raise PermissionDenied
    access = access_of(request).within(character.workspace_id)
    user = f"playground:{slugify(request.user.get_username(), allow_unicode=True)[:80]}-{request.user.pk}"
    address, action = Address(character.ref, user), request.POST.get("do")
    form = _Line(request.POST if action in ("say", "reply") else None)
    if action in _BUTTONS and (not form.is_bound or form.is_valid()):
        _do(access, address, action, form.cleaned_data["text"] if form.is_bound else "")
        return HttpResponseRedirect(request.path)
    view = _View(access, lookup(access, address))
    if part := request.GET.get("part"):
        return TemplateResponse(
            request, f"admin/playground_{'context' if part == 'context' else 'chat'}.html", {"view": view}
        )
    context = {
        "form": form,
        "buttons": _BUTTONS,
        "view": view,
        "has_model": is_used_for("replies"),
        "components": lambda: view.described() | {"form": form, "buttons": _BUTTONS},
    }
    return page.show(request, character, "admin/playground.html", _("Playground: %s") % character, context)


def _do(access: Access, address: Address, action: str, text: str) -> None:
    conversation, _created = open_conversation(access, address, {"user_id": address.conversation})
    if action == "say":
        message = receive_message(
            access, address, {"user_id": address.conversation, "text": text, "context": False}
        ).message
        if is_used_for("replies") and not conversation.character.auto_reply:
            with transaction.atomic():
                lock_conversation(conversation)
                with outbox_of(conversation) as outbox:
                    start_draft(outbox, message, message.pk)
    elif action == "reply":
        schedule_reply(access, conversation, {"text": text.replace("\r\n", "\n")})
    elif action == "cancel":
        cancel_replies(access, conversation)
    else:
        erase_conversation(access, conversation)


class _View:
    def __init__(self, access: Access, conversation: Conversation | None) -> None:
        self._access, self._conversation = access, conversation

    def bubbles(self) -> list[dict[str, Any]]:
        return (
            bubbles(self._conversation, list(newest_first(self._conversation)[:60]))
            if self._conversation
            else []
        )

    def typing(self) -> bool:
        waiting = (Reply.State.DRAFTING, Reply.State.SCHEDULED)
        return (
            self._conversation is not None and self._conversation.replies.filter(state__in=waiting).exists()
        )

    def failure(self) -> str:
        """Why the model did not write the latest reply."""
        latest = self._conversation and self._conversation.replies.order_by("pk").last()
        return latest.detail if latest else ""

    def context(self) -> Any:
        # Looking at a context is not recalling it, and must not count as such.
        return (
            self._conversation
            and context_for_now(self._access, self._conversation, None, Options(counted=False))[0]
        )

    def described(self) -> dict[str, Any]:
        items = context.items if (context := self.context()) else []
        recalled = [
            {"title": item.text, "kind": item.kind, "score": item.score, "why": item.why} for item in items
        ]
        return {
            "facts": {"typing": self.typing(), "failure": self.failure()},
            "items": {"bubbles": self.bubbles(), "recalled": recalled},
        }
