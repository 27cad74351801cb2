from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from context.conversations.api import InConversation
from context.conversations.shapes import ContextOut, ContextSwitch, ConversationIn, MessageOut
from memory.access.models import Right
from memory.api.fields import Flag, Name, PageQuery, Ref, Text, Time
from memory.api.views import list_of, operation, render
from replies.turns.hearing import hear


class MessageIn(ConversationIn):
    user_id = Ref()
    text = Text()
    user_name = Name(required=False, allow_null=True)
    message_id = Ref(required=False, allow_null=True, help_text="Makes the request safe to repeat.")
    sent_at = Time(required=False, allow_null=True)
    interrupt = Flag(default=True, help_text="False for talk that is only overheard.")
    context = ContextSwitch(required=False)  # type: ignore[assignment]


class TurnOut(serializers.Serializer):
    message = MessageOut()
    meta = serializers.DictField()
    cancelled_replies = serializers.ListField(child=serializers.CharField())
    context = ContextOut(allow_null=True)  # type: ignore[assignment]


class MessagesView(InConversation):
    @operation("list_messages", Right.READ, {200: list_of("messages", MessageOut)}, query=PageQuery)
    def get(self, request: Request, **path: str) -> Response:
        """The transcript, oldest first."""
        rows = (
            self.conversation().messages.select_related("document", "author").order_by("document__at", "pk")
        )
        return self.page("messages", rows, MessageOut)

    @operation(
        "post_message",
        Right.WRITE,
        {200: TurnOut, 201: TurnOut},
        body=MessageIn,
        example={"user_id": "u1", "text": "How was my cat last week?", "context": {"max_tokens": 2000}},
    )
    def post(self, request: Request, **path: str) -> Response:
        """A user said something. Stores it, cancels what it interrupts, and builds the context."""
        turn = hear(self.access, self.address, self.body)
        return Response(render(TurnOut, turn), status=201 if turn.is_new else 200)
