from rest_framework.request import Request
from rest_framework.response import Response

from context.conversations.views import ConversationBaseView
from context.recall.retriever import recall
from context.recall.serializers import RecallIn, RecallOut
from memory.core.access.models import Right
from memory.core.api.views import operation, render


class RecallView(ConversationBaseView):
    tag = "conversations"

    @operation("recall", Right.READ, {200: RecallOut}, body=RecallIn, example={"query": "my cat"})
    def post(self, request: Request, **path: str) -> Response:
        """Searches what the character may know in this conversation."""
        return Response(render(RecallOut, {"results": recall(self.access, self.conversation(), **self.body)}))
