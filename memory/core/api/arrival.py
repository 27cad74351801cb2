"""When a request arrived, which may be long before its view runs."""

import time
from datetime import datetime, timedelta

from django.utils import timezone
from rest_framework.request import Request

# The key, in a request's META, of the `time.perf_counter()` before it waited for a thread.
ARRIVED = "humanlike.arrived"


def arrived_at(request: Request) -> datetime | None:
    if ARRIVED not in request.META:
        return None
    return timezone.now() - timedelta(seconds=time.perf_counter() - request.META[ARRIVED])
