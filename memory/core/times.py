"""Which times a caller may give for something that has happened."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from memory.core.api.fields import rfc3339
from memory.core.errors import Problem

# A wrong time zone puts a clock up to 14 hours ahead.
MOST_AHEAD = timedelta(hours=24)
# A time that was never set, or seconds that were read as milliseconds, falls in 1970 or before.
EARLIEST_MESSAGE = datetime(1971, 1, 1, tzinfo=UTC)


def check_past(moment: datetime, field: str, earliest: datetime | None = None) -> None:
    """Refuses a time that would outrank all that really happens later. Messages pass `EARLIEST_MESSAGE`."""
    if moment > (now := timezone.now()) + MOST_AHEAD:
        clock = rfc3339(now.replace(microsecond=0))
        hours = MOST_AHEAD // timedelta(hours=1)
        message = (
            f"{rfc3339(moment)} is more than {hours} hours ahead of the server's clock, which says {clock}."
        )
        raise Problem.at(field, message)
    if earliest and moment < earliest:
        message = f"{rfc3339(moment)} is before {earliest.year}. If the time is not known, leave it out."
        raise Problem.at(field, message)
