from typing import Any

from django.urls import reverse
from django.utils.translation import gettext_lazy as _


class ShowsChanges:
    def related_pages(self, row: Any) -> list[tuple[str, Any, str]]:
        url = reverse("admin:memory_change_changelist", query={row._meta.model_name: row.pk})
        return [("history", _("Changes and undo"), url)]
