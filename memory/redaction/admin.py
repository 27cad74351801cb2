from django.contrib import admin

from memory.core.access.scoped_admin import ScopedAdmin, ScopedFilter
from memory.redaction.models import Redaction


@admin.register(Redaction)
class RedactionAdmin(ScopedAdmin):
    list_display = ["find", "is_pattern", "replacement", "workspace"]
    list_filter = [("workspace", ScopedFilter)]
    list_select_related = ["workspace"]
    fixed_fields = ("workspace",)
