from rest_framework.request import Request
from rest_framework.response import Response

from memory.characters.views import CharacterBaseView
from memory.core.access.models import Right
from memory.core.api.views import operation, render
from memory.core.errors import Problem
from memory.history.models import Change
from memory.history.serializers import ChangeOut
from memory.undo.services import undo


class UndoView(CharacterBaseView):
    tag = "history"

    @operation("undo_change", Right.WRITE, {201: ChangeOut})
    def post(self, request: Request, change: str, **path: str) -> Response:
        """Answers with the undoing change, so it needs `read` as well. After a later change, it is a 409."""
        self.access.require(Right.READ)
        if not (found := Change.objects.filter(character=self.character(), ref=change).first()):
            raise Problem.missing("change", change)
        return Response(render(ChangeOut, undo(self.access, found)), status=201)
