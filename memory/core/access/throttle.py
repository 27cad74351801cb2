"""Limits on how often something may happen: across processes with Redis, and else in this one."""

import math
import threading
import time
from typing import NamedTuple

from memory.core.redis import in_redis

_MOST_NAMES = 100_000
_windows: dict[str, tuple[int, float]] = {}
_lock = threading.Lock()


class Rate(NamedTuple):
    times: int
    seconds: int


def wait_after_use(name: str, rate: Rate) -> int:
    """Counts one use. Returns 0 if it is allowed, or else the seconds until one is. A window opens at its first use."""
    key = f"humanlike:uses:{name}"
    shared = in_redis(lambda redis: redis.set(key, 0, ex=rate.seconds, nx=True).incr(key).pttl(key))
    uses, left = (shared[1], shared[2] / 1000) if shared else _count_here(name, rate)
    return max(1, math.ceil(left)) if uses > rate.times else 0


def forgive(name: str) -> None:
    in_redis(lambda redis: redis.delete(f"humanlike:uses:{name}"))
    with _lock:
        _windows.pop(name, None)


def _count_here(name: str, rate: Rate) -> tuple[int, float]:
    now = time.time()
    with _lock:
        uses, ends = _windows.get(name, (0, 0.0))
        if ends <= now:
            _windows.pop(name, None)  # So the oldest window is always first.
            uses, ends = 0, now + rate.seconds
        _windows[name] = (uses + 1, ends)
        if len(_windows) > _MOST_NAMES:
            del _windows[next(iter(_windows))]
    return uses + 1, ends - now
