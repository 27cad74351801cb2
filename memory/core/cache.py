"""The one result cache. A key holds the revision of everything that went in, so no entry is ever stale."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from django.conf import settings
from django.core.cache import cache
from django.utils.crypto import salted_hmac

from memory.core import metrics

T = TypeVar("T")
_is_degraded = ContextVar("is_degraded", default=False)


def cached(kind: str, inputs: object, seconds: int, compute: Callable[[], T]) -> tuple[T, bool]:
    """The result, which must be plain JSON, and whether it was there already."""
    if not settings.HUMANLIKE_RESULT_CACHE:
        return compute(), False
    key = f"{kind}:{salted_hmac(kind, repr((inputs, settings.HUMANLIKE_TOKENIZER)), algorithm='sha256').hexdigest()}"
    found = cache.get(key)
    metrics.CACHE.labels("miss" if found is None else "hit").inc()
    if found is not None:
        return found, True
    _is_degraded.set(False)
    result = compute()
    if not _is_degraded.get():
        cache.set(key, result, seconds)
    return result, False


def mark_degraded() -> None:
    """The result that is being computed lacks something that the next request may have, so it is not kept."""
    _is_degraded.set(True)
