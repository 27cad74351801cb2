from typing import Any

from rest_framework.permissions import BasePermission
from rest_framework.request import Request


class DenyAll(BasePermission):
    """The default, so that a plain `APIView` is not public by accident. Our `View` checks keys itself."""

    message = "This view does not say who may call it."

    def has_permission(self, request: Request, view: Any) -> bool:
        return False
