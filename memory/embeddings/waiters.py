"""Keeps a slow endpoint from holding up the requests that want a vector from it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from celery import current_task
from django.conf import settings
from django.db import connection

from memory.embeddings.embedder import Vectors

QUERY_SECONDS, BATCH_SECONDS = 3.0, 15.0
# Each has a thread of the server. A task has a thread of its own, and is not counted.
_FEWEST_WAITING, _MOST_WAITING = 2, 16
# For the usual four threads of turns, and four for all else.
_OTHER_CONNECTIONS = 8
_CHECK_EVERY_SECONDS = 10.0


def most_waiting() -> int:
    """A waiter holds no connection. But the threads that are added for waiters may all run queries at once."""
    if connection.vendor != "postgresql":
        return _MOST_WAITING
    spare: int = settings.HUMANLIKE_DATABASE_POOL - _OTHER_CONNECTIONS
    return min(max(spare, _FEWEST_WAITING), _MOST_WAITING)


class Waiters:
    def __init__(self, check: Callable[[], bool]) -> None:
        """`check` makes one small request, and says whether it was answered."""
        self._check = check
        self._places, self._watching = threading.Semaphore(most_waiting()), threading.Lock()

    @property
    def is_slow(self) -> bool:
        """From when an answer is late, until one comes in time. Nobody waits meanwhile."""
        return self._watching.locked()

    def wait_for(self, embed: Callable[[], Vectors | None], seconds: float) -> Vectors | None:
        """None if the endpoint is slow, or too many are waiting for it already."""
        is_counted = not current_task
        if self.is_slow or (is_counted and not self._places.acquire(blocking=False)):
            return None
        answer = Future[Vectors | None]()
        try:
            # The request outlives the wait: Ollama stops loading its model if the client hangs up.
            _start(lambda: answer.set_result(embed()))
            return answer.result(seconds)
        except TimeoutError:
            if self._watching.acquire(blocking=False):
                _start(partial(self._watch, answer))
            return None
        finally:
            if is_counted:
                self._places.release()

    def _watch(self, late: Future[Vectors | None]) -> None:
        try:
            wait([late])
            while True:
                began = time.monotonic()
                if not self._check() or time.monotonic() - began < QUERY_SECONDS:
                    return
                time.sleep(_CHECK_EVERY_SECONDS)
        finally:
            self._watching.release()


def _start(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="embeddings", daemon=True).start()
