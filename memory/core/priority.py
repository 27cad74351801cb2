"""Right of way for a chunk that is due.

Threads take turns at the interpreter, and a query gives up its turn. So beside five busy threads, the fifteen queries
that send a chunk took ten times as long. Other threads therefore stand still at their next query until it is out.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# So that a flood of chunks slows other work, and does not stop it.
_LONGEST_WAIT = 0.1
_threads: set[int] = set()
_cleared = threading.Condition()


@contextmanager
def delivery_priority() -> Iterator[None]:
    _threads.add(threading.get_ident())
    try:
        yield
    finally:
        with _cleared:
            _threads.discard(threading.get_ident())
            if not _threads:
                _cleared.notify_all()


def must_yield() -> bool:
    return bool(_threads) and threading.get_ident() not in _threads


def yield_to_delivery() -> None:
    """Never call it inside a transaction, whose locks the chunk may be waiting for."""
    if must_yield():
        with _cleared:
            if _threads:
                _cleared.wait(_LONGEST_WAIT)
