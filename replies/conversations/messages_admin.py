from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextareaWidget

from context.conversations.models import Message
from memory.core import limits
from memory.core.access.scoped_admin import ScopedAdmin, ScopedFilter, access_of
from replies.conversations.messages import edit_message, unsend_message


class MessageForm(forms.ModelForm):
    text = forms.CharField(label=_("Text"), max_length=limits.TEXT_LENGTH, widget=UnfoldAdminTextareaWidget)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["text"] = self.instance.text


@admin.register(Message)
class MessageAdmin(ScopedAdmin):
    form = MessageForm
    list_display = ["opening", "role", "author", "conversation", "sent_at"]
    list_filter = [("conversation__character", ScopedFilter), "role"]
    list_select_related = ["document", "author", "conversation"]
    search_fields = ["document__text", "=ref", "=author__ref"]
    readonly_fields = ["conversation", "ref", "role", "author", "author_name", "sent_at", "interrupted"]
    fields = ["text", *readonly_fields]
    ordering = ["-pk"]

    @admin.display(description=_("text"))
    def opening(self, message: Message) -> str:
        return Truncator(message.text).chars(100)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Message, form: Any, change: bool) -> None:
        edit_message(access_of(request), obj.conversation, obj.ref, form.cleaned_data["text"])

    def delete_model(self, request: HttpRequest, obj: Message) -> None:
        unsend_message(access_of(request), obj.conversation, obj.ref)
