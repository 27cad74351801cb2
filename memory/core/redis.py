"""Redis, for counts that all processes share. Whoever uses it goes on without it."""

import logging
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from django.conf import settings

logger = logging.getLogger(__name__)
_REST_SECONDS = 5
_resting_until = 0.0


def in_redis(commands: Callable[[Any], object]) -> list[Any] | None:
    """Runs what `commands` puts on a pipeline, as one transaction. None if there is no Redis just now."""
    global _resting_until
    if not settings.REDIS_URL or time.monotonic() < _resting_until:
        return None
    from redis import RedisError

    try:
        commands(pipeline := _client().pipeline())
        return list(pipeline.execute())
    except RedisError as error:
        # Or every request would wait for the time-out.
        _resting_until = time.monotonic() + _REST_SECONDS
        logger.warning("Redis is unreachable, so each process counts by itself: %s", error)
        return None


@cache
def _client() -> Any:
    from redis import Redis

    return Redis.from_url(settings.REDIS_URL, socket_connect_timeout=1, socket_timeout=1, retry=None)
