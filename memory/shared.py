"""Redis, for counts that all processes share. Whoever uses it goes on without it."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings

logger = logging.getLogger(__name__)
_REST_SECONDS = 2
_resting_until = 0.0


def in_redis(commands: Callable[[Any], object]) -> list[Any] | None:
    """Runs what `commands` puts on a pipeline, as one transaction. None if there is no Redis just now."""
    global _resting_until
    if not settings.REDIS_URL or time.monotonic() < _resting_until:
        return None
    from django_redis import get_redis_connection
    from redis import RedisError

    try:
        commands(pipeline := get_redis_connection().pipeline())
        return list(pipeline.execute())
    except RedisError as error:
        # Or every request would wait for the time-out.
        _resting_until = time.monotonic() + _REST_SECONDS
        logger.warning("Redis is unreachable, so each process counts by itself: %s", error)
        return None
