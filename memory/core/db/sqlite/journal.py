"""SQLite's write-ahead log."""

import threading
from datetime import datetime

from django.db import connection
from django.db.backends.utils import CursorWrapper

_must_empty = threading.Event()


def empty() -> None:
    """SQLite overwrites deleted rows, but the log would keep their old pages."""
    _must_empty.set()
    checkpoint()


def checkpoint(now: datetime | None = None) -> None:
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        if _is_busy(cursor, "PASSIVE") or not _must_empty.is_set():
            return
        # Writers wait while this waits for readers, and a backup reads for minutes. The sweeper tries again.
        _must_empty.clear()
        cursor.execute(f"PRAGMA busy_timeout={20 if now else 500}")
        try:
            if _is_busy(cursor, "TRUNCATE"):
                _must_empty.set()
        finally:
            cursor.execute(f"PRAGMA busy_timeout={connection.settings_dict['OPTIONS']['timeout'] * 1000}")


def _is_busy(cursor: CursorWrapper, mode: str) -> bool:
    cursor.execute(f"PRAGMA wal_checkpoint({mode})")
    return bool(cursor.fetchone()[0])
