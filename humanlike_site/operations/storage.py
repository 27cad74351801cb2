"""Whether SQLite's folder can be written to. It writes nothing, so it never waits for a lock."""

import os
import shutil
from pathlib import Path

from django.conf import settings
from django.db import connection

from humanlike_site.environment import cannot_write


def storage_fault() -> str:
    """For the operator: it names the path. Empty if all is well, or the database is not SQLite."""
    if path := read_only_path():
        return cannot_write(path)
    return f"The disk that holds {settings.HUMANLIKE_HOME} is full." if is_full() else ""


def read_only_path() -> Path | None:
    if connection.vendor != "sqlite":
        return None
    paths = settings.HUMANLIKE_HOME, Path(connection.settings_dict["NAME"])
    return next((path for path in paths if os.path.exists(path) and not os.access(path, os.W_OK)), None)


def is_full() -> bool:
    return connection.vendor == "sqlite" and free_bytes() < settings.HUMANLIKE_MIN_FREE_MB * 2**20


def free_bytes() -> int:
    return shutil.disk_usage(settings.HUMANLIKE_HOME).free
