from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from context.conversations.models import Conversation, Message
from context.conversations.shapes import ConversationOut, MessageOut
from humanlike_site.users.erasing import erase_user
from humanlike_site.users.finding import conversations_with, find_user
from memory.access.models import Right
from memory.access.rights import Access
from memory.api.fields import rfc3339
from memory.api.views import View, operation, render
from memory.characters.models import Person
from memory.history.api import ChangeOut
from memory.memories.models import Memory
from memory.memories.shapes import MemoryOut
from replies.delivery.shapes import ReplyOut
from replies.events.log import frame
from replies.events.models import Event


def export_user(access: Access, person: Person) -> dict[str, Any]:
    access.require(Right.READ)
    conversations = conversations_with(access, person).select_related("character", "person", "scene")
    memories = access.scope(Memory.objects.filter(person=person)).select_related(
        "character", "person", "scene"
    )
    return {
        "user_id": person.ref,
        "first_seen_at": rfc3339(person.created_at),
        "conversations": [_conversation(conversation, person) for conversation in conversations],
        "memories": [
            _memory(memory) for memory in memories.prefetch_related("evidence", "changes").order_by("pk")
        ],
        "events": [
            frame(event) for event in access.scope(Event.objects.filter(person=person.pk)).order_by("seq")
        ],
    }


def _conversation(conversation: Conversation, person: Person) -> dict[str, Any]:
    messages = Message.objects.filter(conversation=conversation, document__person=person).select_related(
        "document", "author"
    )
    return render(ConversationOut, conversation) | {
        "messages": [render(MessageOut, message) for message in messages.order_by("document__at", "pk")],
        "replies": [
            render(ReplyOut, reply) for reply in conversation.replies.filter(concerns=person).order_by("pk")
        ],
    }


def _memory(memory: Memory) -> dict[str, Any]:
    changes = [
        render(ChangeOut, change) for change in sorted(memory.changes.all(), key=lambda change: change.pk)
    ]
    return render(MemoryOut, memory) | {"deleted": memory.deleted, "changes": changes}


class UserView(View):
    @operation("erase_user", Right.WRITE, {204: None})
    def delete(self, request: Request, user: str) -> Response:
        """Erases their messages, the replies to them, and the memories about them with their history."""
        erase_user(self.access, find_user(self.access, user))
        return Response(status=204)


class ExportView(View):
    @operation("export_user", Right.READ, {200: OpenApiTypes.OBJECT})
    def get(self, request: Request, user: str) -> Response:
        """All that is held on a user. From a group, only their own messages and the replies to them."""
        return Response(export_user(self.access, find_user(self.access, user)))
