from django.db.models import F
from rest_framework.request import Request
from rest_framework.response import Response

from context.building.chat import Options, context_for_now
from context.conversations import shapes
from context.conversations.history import import_history
from context.conversations.meta import as_keys
from context.conversations.models import Conversation
from context.conversations.opening import Address, find_conversation
from context.conversations.recall import recall
from context.conversations.transcript import edit_message, find_message, unsend_message
from memory.access.models import Right
from memory.api.fields import PageQuery
from memory.api.views import View, list_of, operation, render
from memory.characters.changes import find_character


class InConversation(View):
    """A view under /characters/{character}/conversations/{conversation}."""

    @property
    def address(self) -> Address:
        return Address(self.kwargs["character"], self.kwargs["conversation"])

    def conversation(self) -> Conversation:
        return find_conversation(self.access, self.address)


class ConversationsView(View):
    @operation(
        "list_conversations",
        Right.READ,
        {200: list_of("conversations", shapes.ConversationOut)},
        query=PageQuery,
    )
    def get(self, request: Request, character: str) -> Response:
        """The most recently active first."""
        rows = find_character(self.access, character).conversation_set.prefetch_related("person", "scene")
        rows = rows.order_by(F("last_at").desc(nulls_last=True), "pk")
        return self.page("conversations", rows, shapes.ConversationOut)


class MessageView(InConversation):
    @operation("get_message", Right.READ, {200: shapes.MessageOut})
    def get(self, request: Request, message: str, **path: str) -> Response:
        return Response(render(shapes.MessageOut, find_message(self.conversation(), message)))

    @operation(
        "edit_message",
        Right.WRITE,
        {200: shapes.MessageOut},
        body=shapes.MessageEdit,
        example={"text": "My cat is called Mochi."},
    )
    def patch(self, request: Request, message: str, **path: str) -> Response:
        edited = edit_message(self.access, self.conversation(), message, self.body["text"])
        return Response(render(shapes.MessageOut, edited))

    @operation("unsend_message", Right.WRITE, {204: None})
    def delete(self, request: Request, message: str, **path: str) -> Response:
        unsend_message(self.access, self.conversation(), message)
        return Response(status=204)


class HistoryView(InConversation):
    @operation(
        "import_history",
        Right.WRITE,
        {200: shapes.HistoryOut, 201: shapes.HistoryOut},
        body=shapes.HistoryIn,
        example={
            "user_id": "u1",
            "messages": [
                {
                    "message_id": "1",
                    "role": "user",
                    "text": "I adopted a cat.",
                    "sent_at": "2026-03-02T09:00:00Z",
                }
            ],
        },
    )
    def post(self, request: Request, **path: str) -> Response:
        """Adds past messages, all or nothing. It is repeatable, and causes no replies or events."""
        imported = import_history(self.access, self.address, self.body)
        return Response(render(shapes.HistoryOut, imported), status=201 if imported.added else 200)


class RecallView(InConversation):
    @operation(
        "recall", Right.READ, {200: shapes.RecallOut}, body=shapes.RecallIn, example={"query": "my cat"}
    )
    def post(self, request: Request, **path: str) -> Response:
        """Searches what the character may know in this conversation."""
        return Response(
            render(shapes.RecallOut, {"results": recall(self.access, self.conversation(), **self.body)})
        )


class ContextView(InConversation):
    @operation(
        "build_context",
        Right.READ,
        {200: shapes.PresentContextOut},
        body=shapes.ContextIn,
        example={"max_tokens": 2000},
    )
    def post(self, request: Request, **path: str) -> Response:
        """Builds the context for the present time, with no new message."""
        user_id = self.body.pop("user_id", None)
        context, meta = context_for_now(self.access, self.conversation(), user_id, Options(**self.body))
        return Response(render(shapes.PresentContextOut, {**vars(context), "meta": as_keys(meta)}))
