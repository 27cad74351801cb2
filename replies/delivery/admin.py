from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.admin import TabularInline

from memory.core.access.admin_filters import ChoiceFilter
from memory.core.access.scoped_admin import RecordAdmin, ScopedFilter, access_of
from replies.delivery.models import Chunk, Draft, Reply
from replies.delivery.services import cancel_replies


class ChunkInline(TabularInline):
    model = Chunk
    fields = readonly_fields = ["index", "text", "state", "due_at", "sent_at"]
    hide_title = True

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True


class StateFilter(ChoiceFilter):
    implied = {
        Reply.State.DRAFTING: Q(pk__in=Draft.objects.values("reply")),
        Reply.State.SCHEDULED: Q(pk__in=Chunk.objects.filter(waiting_in__isnull=False).values("reply")),
    }


@admin.register(Reply)
class ReplyAdmin(RecordAdmin):
    list_display = ["ref", "conversation", "state", "reason", "created_at"]
    list_filter = [("conversation__character", ScopedFilter), ("state", StateFilter)]
    creation_field = "created_at"
    list_select_related = ["conversation"]
    search_fields = ["=ref", "=conversation__ref"]
    fields = ["conversation", "ref", "state", "reason", "detail", "in_reply_to", "answers", "created_at"]
    inlines = [ChunkInline]
    actions = ["cancel"]

    @admin.action(description=_("Cancel what is unsent"), permissions=["operate"])
    def cancel(self, request: HttpRequest, replies: QuerySet[Reply]) -> None:
        count = 0
        for reply in replies.filter(state__in=[Reply.State.DRAFTING, Reply.State.SCHEDULED]):
            count += len(cancel_replies(access_of(request), reply.conversation, reply.ref).cancelled_replies)
            self.log_change(request, reply, "Cancelled.")
        self.message_user(request, _("Replies cancelled: %d.") % count)
