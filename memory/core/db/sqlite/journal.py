"""SQLite's write-ahead log. SQLite overwrites deleted rows, but the log would keep their old pages."""

import threading
import time
from datetime import datetime

from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper

_must_empty = threading.Event()
# The last process may have been killed between an erasure and its checkpoint.
_must_empty.set()
_ATTEMPTS = 20


def empty() -> None:
    """After an erasure, once it has committed. If a reader is in the way for long, the sweeper does it later."""
    transaction.on_commit(_empty_now)


def empty_soon() -> None:
    """Leaves it to the sweeper, which does it within a second."""
    transaction.on_commit(_must_empty.set)


def checkpoint(now: datetime | None = None) -> None:
    _checkpoint()


def _checkpoint() -> bool:
    """False if the log has yet to be emptied."""
    if connection.vendor != "sqlite":
        return True
    with connection.cursor() as cursor:
        if not _copy_log(cursor, "PASSIVE"):
            return False
        if not _must_empty.is_set():
            return True
        _must_empty.clear()
        is_emptied = False
        # Writers wait while this waits for readers.
        cursor.execute("PRAGMA busy_timeout=20")
        try:
            is_emptied = _copy_log(cursor, "TRUNCATE")
        finally:
            if not is_emptied:
                _must_empty.set()
            cursor.execute(f"PRAGMA busy_timeout={connection.settings_dict['OPTIONS']['timeout'] * 1000}")
    return is_emptied


def _empty_now() -> None:
    for _ in range(_ATTEMPTS):
        _must_empty.set()
        if _checkpoint():
            return
        time.sleep(0.04)


def _copy_log(cursor: CursorWrapper, mode: str) -> bool:
    """False if another checkpoint, or a reader of an older state, kept it from copying every page."""
    cursor.execute(f"PRAGMA wal_checkpoint({mode})")
    is_busy, pages, copied = cursor.fetchone()
    return not is_busy and pages == copied
