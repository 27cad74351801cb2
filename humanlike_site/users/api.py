from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from humanlike_site.users.export import export_user
from humanlike_site.users.services import erase_user_by_ref, find_user
from memory.core.access.models import Right
from memory.core.api.views import View, operation


class UserView(View):
    tag = "users"

    @operation("erase_user", Right.WRITE, {204: None})
    def delete(self, request: Request, user: str) -> Response:
        """Erases their messages, the replies to them, and the memories about them with their history."""
        erase_user_by_ref(self.access, user)
        return Response(status=204)


class ExportView(View):
    tag = "users"

    @operation("export_user", Right.READ, {200: OpenApiTypes.OBJECT})
    def get(self, request: Request, user: str) -> Response:
        """All that is held on a user. From a group, only their own messages and the replies to them."""
        return Response(export_user(self.access, find_user(self.access, user)))
