"""Adds importing and exporting to the character's page, which its own app cannot know of."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from humanlike_site.exporting.exporting import FORMATS, download
from memory.access.scoped_admin import access_of
from memory.characters.models import Character
from replies.characters.admin import CharacterAdmin

admin.site.unregister(Character)


@admin.register(Character)
class ExportableCharacterAdmin(CharacterAdmin):
    extra_pages = CharacterAdmin.extra_pages | {"export": _("Import and export")}

    def export_page(self, request: HttpRequest, character: Character) -> HttpResponse:
        if not request.user.has_perm("memory.view_memory"):
            raise PermissionDenied
        if (kind := request.GET.get("format", "")) in FORMATS and not getattr(request, "is_agent", False):
            return download(access_of(request), character, kind)
        context: dict[str, Any] = {
            "components": lambda: {"facts": {"route": f"/api/v1/characters/{character.ref}/export"}}
        }
        return self.show(request, character, "admin/export.html", character, context)
