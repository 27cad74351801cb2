from typing import Any

from django.http import HttpRequest
from unfold.sites import UnfoldAdminSite


class Site(UnfoldAdminSite):
    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        # Menus and themes are half the cost of a page, and an agent's is never drawn.
        return {} if getattr(request, "is_agent", False) else dict(super().each_context(request))
