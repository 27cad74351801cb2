from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from humanlike_site.transfer.exports.services import FORMATS, download
from memory.characters.services import find_character
from memory.core.access.models import Right
from memory.core.api.fields import Choice, Ref
from memory.core.api.serializers import StrictSerializer
from memory.core.api.views import View, operation


class ExportQuery(StrictSerializer):
    format = Choice(
        list(FORMATS), default="json", help_text="A card as json, png or charx; memories as csv or jsonl."
    )
    userId = Ref(
        required=False, help_text="Only the memories about this user. Needed without the `curate` right."
    )


class CharacterExportView(View):
    tag = "exporting"

    @operation("export_character", Right.READ, {200: OpenApiTypes.BINARY}, query=ExportQuery)
    def get(self, request: Request, character: str) -> Any:
        """A file that imports again unchanged."""
        found = find_character(self.access, character)
        return download(self.access, found, self.query["format"], self.query.get("userId"))
