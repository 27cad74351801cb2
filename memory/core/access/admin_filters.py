"""Side filters that find a rare value without reading the whole table."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from memory.core.db import long_lists
from memory.core.db.indexes import with_value


class _Indexed(admin.FieldListFilter):
    lookup_kwarg: str
    # For values that the field's index leaves out: a condition that all their rows meet, and that has an index.
    implied: dict[str, Q] = {}

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet | None:
        rows = super().queryset(request, queryset)
        values: Any = self.used_parameters.get(self.lookup_kwarg, ())
        if rows is None or len(values) != 1:
            return rows
        if implied := self.implied.get(values[0]):
            return long_lists.starting_from(rows, implied)
        return with_value(rows, self.field_path, values[0])


class ChoiceFilter(_Indexed, admin.ChoicesFieldListFilter):
    """For a field with choices and a `rare_values` index."""


class ValueFilter(_Indexed, admin.AllValuesFieldListFilter):
    """For free text. It offers the values of the newest rows, where Django's own would read every row."""

    # Also offered if the list is long, since only older rows may have them.
    known: tuple[str, ...] = ()

    def __init__(
        self, field: Any, request: HttpRequest, params: Any, model: Any, model_admin: Any, field_path: str
    ) -> None:
        super().__init__(field, request, params, model, model_admin, field_path)
        newest = long_lists.head_of(model_admin.get_queryset(request), long_lists.MOST_COUNTED)
        used = model._default_manager.filter(pk__in=newest.ids).values_list(field_path, flat=True)
        others = () if newest.total.is_exact else (*self.known, *(self.lookup_val or ()))
        self.lookup_choices: Any = sorted({*used, *others})
