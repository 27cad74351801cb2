"""Redis, for counts that all processes share. Whoever uses it goes on without it."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from django.conf import settings

from memory.core.cooldown import Cooldown

logger = logging.getLogger(__name__)
_COOLDOWN_SECONDS = 5
_cooldown = Cooldown()


def in_redis(commands: Callable[[Any], object]) -> list[Any] | None:
    """Runs what `commands` puts on a pipeline, as one transaction. None if there is no Redis just now."""
    if not settings.REDIS_URL or _cooldown.is_active:
        return None
    from redis import RedisError

    try:
        commands(pipeline := _client().pipeline())
        return list(pipeline.execute())
    except RedisError as error:
        _cooldown.start(_COOLDOWN_SECONDS)
        logger.warning("Redis cannot be used, so each process counts by itself: %s", error)
        return None


@cache
def _client() -> Any:
    from redis import Redis

    return Redis.from_url(settings.REDIS_URL, socket_connect_timeout=1, socket_timeout=1, retry=None)
