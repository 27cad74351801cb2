"""Indexes that leave out a column's usual values, so that writing a usual row adds nothing to them."""

from django.db.models import Index, Q, QuerySet


def rare_values(name: str, fields: list[str], usual: list[str]) -> Index:
    """`usual` are values of the first field."""
    # One term for each, because SQLite cannot match an IN list of parameters to an index.
    return Index(name=name, fields=fields, condition=Q(*(~Q((fields[0], value)) for value in usual)))


def with_value(rows: QuerySet, field: str, value: str) -> QuerySet:
    """SQLite uses such an index only for a query that repeats its condition. So no other query's plan changes."""
    rows = rows.filter(**{field: value})
    for condition in (index.condition for index in rows.model._meta.indexes if index.condition):
        if condition.referenced_base_fields == {field} and ~Q((field, value)) not in condition.children:
            rows = rows.filter(condition)
    return rows
