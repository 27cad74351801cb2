"""Long work, such as an import or an erasure, as many short transactions that give way to turns and chunks."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from django.db import OperationalError, connection, transaction
from django.db.models import QuerySet

from memory.core.db.conflicts import busy, despite_erasure, is_lock_refused
from memory.core.db.queries import batches
from memory.core.db.waiting import in_transaction
from memory.core.priority import yield_to_delivery, yield_to_turns

T = TypeVar("T")
ROWS = 50
_CHARACTERS = 100_000
# Seconds of CPU between two looks for a turn.
_SLICE = 0.002
# At first far below PostgreSQL's `deadlock_timeout`: in a cycle of locks, the step gives up before anyone is aborted.
# It loses its place in the queue too, so the later tries wait longer, or slow writers would keep it out for good.
_LOCK_TIMEOUTS_MS = (100, 100, 200, 400, 800, 800, 800, 5000, 5000, 15_000)
_one_at_a_time = threading.Lock()


class _Slice(threading.local):
    ends_at = 0.0


_slice = _Slice()


def give_way() -> None:
    """Lets turns and chunks have the interpreter. It is cheap enough to call for every row."""
    if time.thread_time() < _slice.ends_at or in_transaction():
        return
    began = time.monotonic()
    yield_to_delivery()
    yield_to_turns()
    # Under a flood of turns, the work still gets a tenth of the time.
    _slice.ends_at = time.thread_time() + max(_SLICE, (time.monotonic() - began) / 10)


def giving_way(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        give_way()
        yield item


def portions(items: Iterable[T], length: Callable[[T], int], rows: int = ROWS) -> Iterator[list[T]]:
    """As many items at a time as one step should write. `length` counts an item's characters."""
    portion, total = list[T](), 0
    for item in giving_way(items):
        portion.append(item)
        total += length(item)
        if len(portion) == rows or total >= _CHARACTERS:
            yield portion
            portion, total = [], 0
    if portion:
        yield portion


def step(work: Callable[[], T]) -> T:
    """Runs `work` in a transaction. If it has to wait for a lock, it is rolled back and run again."""
    if in_transaction():
        with transaction.atomic():
            return work()
    give_way()
    return _on_sqlite(work) if connection.vendor == "sqlite" else _on_postgres(work)


def erasing_step(work: Callable[[], T]) -> T:
    """A step that deletes. It is also run again if another writer has meanwhile referred to what it deletes."""
    return step(work) if in_transaction() else despite_erasure(partial(step, work))


def lock_for_deleting(row: QuerySet) -> None:
    """In an erasure's last step. No other transaction can then commit a reference to the row."""
    list(row.select_for_update().values("pk"))
    if connection.vendor == "postgresql":
        # Writers now wait for this step with their locks held, so it must not wait long for any of them.
        _set_lock_timeout(_LOCK_TIMEOUTS_MS[0])


def erase_in_steps(rows: QuerySet, erase: Callable[[list[int]], object], size: int = ROWS) -> None:
    """Calls `erase` with a few ids at a time. It must take them out of `rows`. A few that arrive later may stay."""
    while ids := list(rows.order_by().values_list("pk", flat=True)):
        for some in batches(ids, size):
            erasing_step(partial(erase, list(some)))
        if len(ids) <= size:
            return


def delete_in_steps(rows: QuerySet, size: int = ROWS) -> None:
    erase_in_steps(rows, lambda ids: rows.model._base_manager.filter(pk__in=ids).delete(), size)


def read_in_steps(rows: QuerySet[Any, T], size: int = 100) -> Iterator[T]:
    """In their order, with no cursor left open: SQLite cannot empty its log until a cursor closes."""
    for ids in batches(list(rows.values_list("pk", flat=True)), size):
        yield from giving_way(rows.filter(pk__in=ids))


def _on_sqlite(work: Callable[[], T]) -> T:
    # However many imports run, a turn then queues for the write lock behind one step at most.
    with _one_at_a_time:
        with transaction.atomic():
            began = time.monotonic()
            result = work()
        # Another process's writer only tries now and then, and must find the lock free.
        time.sleep(2 * min(0.05, time.monotonic() - began))
    return result


def _on_postgres(work: Callable[[], T]) -> T:
    for timeout in _LOCK_TIMEOUTS_MS:
        try:
            with transaction.atomic():
                _set_lock_timeout(timeout)
                return work()
        except OperationalError as error:
            if not is_lock_refused(error):
                raise
        time.sleep(0.02)
    raise busy()


def _set_lock_timeout(milliseconds: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL lock_timeout = {milliseconds}")
