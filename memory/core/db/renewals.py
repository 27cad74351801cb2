"""Renews all of a process's leases on one table together, so that a hundred cost no more queries than one."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from memory.core.db.waiting import release_connection

logger = logging.getLogger(__name__)


class Renewals:
    """For leases whose time is in `field`, and whose holder is marked by a number in `holder_field`.

    It has no thread. Each holder calls `renew` while it waits, and the first to come does the work for all.
    """

    def __init__(
        self, model: type[Model], field: str, holder_field: str, duration: timedelta, check_seconds: float
    ) -> None:
        self._model, self._field, self._holder_field = model, field, holder_field
        self._duration, self._check_seconds = duration, check_seconds
        self._held: set[tuple[int, int]] = set()
        self._checked_at = 0.0
        self._checking = threading.Lock()

    @contextmanager
    def renewing(self, pk: int, holder: int) -> Iterator[None]:
        self._held.add((pk, holder))
        try:
            yield
        finally:
            # A renewal that has begun must not undo the release that follows. It may need this connection.
            release_connection()
            with self._checking:
                self._held.discard((pk, holder))

    def is_held(self, pk: int, holder: int) -> bool:
        """As of the last check."""
        return (pk, holder) in self._held

    def renew(self) -> None:
        if time.monotonic() - self._checked_at < self._check_seconds:
            return
        if not self._checking.acquire(blocking=False):
            return
        try:
            self._checked_at = time.monotonic()
            self._renew(self._held.copy())
        except (OperationalError, InterfaceError) as error:
            logger.warning("The database is unavailable, so leases will be renewed later: %s", error)
        finally:
            self._checking.release()

    def _renew(self, held: set[tuple[int, int]]) -> None:
        now, rows = timezone.now(), self._model._default_manager
        found = rows.filter(pk__in=[pk for pk, _ in held]).values_list("pk", self._holder_field, self._field)
        ends = {(pk, holder): until for pk, holder, until in found if (pk, holder) in held}
        self._held.difference_update(held - ends.keys())
        if ends and min(ends.values()) - now < self._duration * 2 / 3:
            update_unlocked(rows.filter(pk__in=[pk for pk, _ in ends]), **{self._field: now + self._duration})


@transaction.atomic
def update_unlocked(rows: QuerySet, **values: object) -> None:
    """Leaves out the rows that another transaction has locked, so it neither waits nor deadlocks."""
    rows.filter(pk__in=rows.select_for_update(skip_locked=True).values("pk")).update(**values)
