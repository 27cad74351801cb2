from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from context.conversations.api import InConversation
from context.conversations.meta import cached_meta
from context.conversations.models import Conversation
from context.conversations.opening import open_conversation
from context.conversations.shapes import ConversationIn, ConversationOut
from memory.access.models import Right
from memory.api.fields import Shape
from memory.api.views import operation, render
from replies.conversations.erasing import erase_conversation


class ConversationWithMetaOut(ConversationOut):
    meta = serializers.SerializerMethodField(help_text="What a message would get now.")

    def get_meta(self, conversation: Conversation) -> dict[str, Any]:
        return cached_meta(conversation)


class EraseQuery(Shape):
    keep_memories = serializers.BooleanField(default=False)


class ConversationView(InConversation):
    @operation("get_conversation", Right.READ, {200: ConversationWithMetaOut})
    def get(self, request: Request, **path: str) -> Response:
        return Response(render(ConversationWithMetaOut, self.conversation()))

    @operation(
        "open_conversation",
        Right.WRITE,
        {200: ConversationWithMetaOut, 201: ConversationWithMetaOut},
        body=ConversationIn,
        example={"user_id": "u1", "timezone": "Asia/Shanghai"},
    )
    def put(self, request: Request, **path: str) -> Response:
        """Opens a conversation with no message, so that the character can speak first."""
        conversation, created = open_conversation(self.access, self.address, self.body)
        return Response(render(ConversationWithMetaOut, conversation), status=201 if created else 200)

    @operation("erase_conversation", Right.WRITE, {204: None}, query=EraseQuery)
    def delete(self, request: Request, **path: str) -> Response:
        """Erases its messages, replies and events, and the memories that were extracted from it."""
        erase_conversation(self.access, self.conversation(), self.query["keep_memories"])
        return Response(status=204)
