"""Room for a bounded number of requests, of which one key may take half."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from memory.core import metrics
from memory.core.api.asgi import Scope, authorization_of
from memory.core.errors import Problem, Reason


class Places:
    """Use it on the event loop. `what` completes "This key has 8 …", and `metric` labels its refusals."""

    def __init__(self, what: str, metric: str) -> None:
        self._what, self._metric = what, metric
        # By the key that was shown, right or wrong. Those who show none count as one.
        self.taken: Counter[int] = Counter()

    @contextmanager
    def take(self, scope: Scope, most: int) -> Iterator[None]:
        key = hash(tuple(authorization_of(scope).split()[1:]))
        if refusal := self._refusal(key, most):
            metrics.REFUSALS.labels(self._metric).inc()
            raise refusal
        self.taken[key] += 1
        try:
            yield
        finally:
            self.taken[key] -= 1
            if not self.taken[key]:
                del self.taken[key]

    def _refusal(self, key: int, most: int) -> Problem | None:
        # Half, so that one key cannot shut the others out.
        if self.taken[key] >= most // 2:
            return Problem(Reason.RATE_LIMITED, f"This key has {most // 2:,} {self._what}.", retry_after=5)
        if self.taken.total() >= most:
            return Problem(Reason.UNAVAILABLE, f"This server has too many {self._what}.", retry_after=5)
        return None
