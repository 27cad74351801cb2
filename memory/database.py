"""What the ORM lacks and several apps need."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, close_old_connections, connections, models

P = ParamSpec("P")
T = TypeVar("T")
_threads = ThreadPoolExecutor(4, "database")


def hot_cursor() -> Any:
    """For a statement that runs again and again. PostgreSQL then parses and plans it once for each connection."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    cursor = database.cursor()
    if database.vendor == "postgresql":
        # Django's own cursor writes the values into the SQL.
        cursor.cursor = database.Database.Cursor(database.connection)
    return cursor


def advance(model: type[models.Model], column: str, pk: int, by: int = 1) -> int:
    """Add to a counter and return its new value.

    The row stays locked until the transaction ends, so numbers become visible in the order they
    were taken. An auto-increment id gives no such promise on PostgreSQL.
    """
    table, key = model._meta.db_table, model._meta.pk.column
    with hot_cursor() as cursor:
        cursor.execute(
            f'UPDATE "{table}" SET "{column}" = "{column}" + %s WHERE "{key}" = %s RETURNING "{column}"',
            [by, pk],
        )
        row = cursor.fetchone()
    if row is None:
        raise model.DoesNotExist  # type: ignore[attr-defined]
    return int(row[0])


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Slices small enough for an IN clause on any database."""
    for start in range(0, len(items), size):
        yield items[start : start + size]


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs a query for async code, on threads that HTTP requests cannot use up."""
    return await on_threads(_threads, lambda: function(*args, **kwargs))


async def on_threads(threads: ThreadPoolExecutor, function: Callable[[], T]) -> T:
    def call() -> T:
        try:
            return function()
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(threads, call)


def or_defaults(model: type[models.Model], values: Mapping[str, Any]) -> dict[str, Any]:
    """In the API, null restores a field's default."""
    blank = model()
    return {name: getattr(blank, name) if value is None else value for name, value in values.items()}


def count_backlog(rows: models.QuerySet, owner: str, workspace_ids: Sequence[int]) -> int:
    """`owner` leads to the workspace. Filtering by it would make SQLite start there, and read all that it holds."""
    counts = rows.order_by().values_list(owner).annotate(models.Count("pk"))
    return sum(count for workspace_id, count in counts if workspace_id in workspace_ids)
