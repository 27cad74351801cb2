from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from humanlike_site.exporting.exporting import FORMATS, download
from memory.access.models import Right
from memory.api.fields import Choice, Ref, Shape
from memory.api.views import View, operation
from memory.characters.changes import find_character


class ExportQuery(Shape):
    format = Choice(
        list(FORMATS), default="json", help_text="A card as json, png or charx; memories as csv or jsonl."
    )
    userId = Ref(
        required=False, help_text="Only the memories about this user. Needed without the `curate` right."
    )


class CharacterExportView(View):
    @operation("export_character", Right.READ, {200: OpenApiTypes.BINARY}, query=ExportQuery)
    def get(self, request: Request, character: str) -> Any:
        """A file that imports again unchanged."""
        found = find_character(self.access, character)
        return download(self.access, found, self.query["format"], self.query.get("userId"))
