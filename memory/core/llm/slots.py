"""The model is sent HUMANLIKE_LLM_DRAFTS requests at once, by all processes together. Each needs a slot."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from memory.core.db.leases import Lease
from memory.core.db.renewals import Renewals
from memory.core.llm.models import ModelSlot

_LEASE = timedelta(seconds=10)
# The sweeper looks for waiting drafts every second, so they get the last slot before background work does.
_KEPT_FOR_DRAFTS = timedelta(seconds=3)
_renewals = Renewals(ModelSlot, "until", "holder", _LEASE, check_seconds=2)
renew = _renewals.renew


def count_in_use(now: datetime) -> int:
    return ModelSlot.objects.filter(until__gt=now).count()


@contextmanager
def take(in_background: bool = False) -> Iterator[bool]:
    """Gives False at once if no slot is free. The client renews the slot while it waits."""
    holder = secrets.randbits(63)
    for number in _free(timezone.now(), in_background):
        lease = Lease(ModelSlot.objects.filter(pk=number), "until", _LEASE, holder={"holder": holder})
        with transaction.atomic():
            is_taken = lease.acquire()
        if is_taken:
            break
    else:
        yield False
        return
    try:
        with _renewals.renewing(number, holder):
            yield True
    finally:
        with transaction.atomic():
            lease.release(timezone.now())


def free_all() -> None:
    ModelSlot.objects.all().delete()


def _free(now: datetime, in_background: bool) -> list[int]:
    limit = settings.HUMANLIKE_LLM_DRAFTS
    ends = dict(ModelSlot.objects.filter(pk__lt=limit).values_list("pk", "until"))
    if new := {number: now - _KEPT_FOR_DRAFTS for number in range(limit) if number not in ends}:
        rows = [ModelSlot(number=number, until=until) for number, until in new.items()]
        ModelSlot.objects.bulk_create(rows, ignore_conflicts=True)
    free = {number: until for number, until in (ends | new).items() if until <= now}
    if in_background and len(free) == 1 and now - max(free.values()) < _KEPT_FOR_DRAFTS:
        return []
    return list(free)
