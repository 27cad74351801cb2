"""Writes everything as it was at one moment, while the service goes on."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from humanlike_site.operations.backups import archive, tables
from memory.core.errors import Problem, Reason

# Logins do not outlive an installation, and a schedule is about the machine that it ran on.
LEFT_OUT = {"django_session", "humanlike_site_backupschedule"}
_NAME = re.compile(r"humanlike-\d{8}-\d{6}\.backup")
Progress = Callable[[int, int], None]


def back_up(path: Path, passphrase: str = "", progress: Progress = lambda done, total: None) -> None:
    # An empty file is as mktemp leaves it, except in the data folder: SQLite's log may be empty.
    is_taken = path.is_file() and (path.stat().st_size or path.resolve().parent == settings.HUMANLIKE_HOME)
    if is_taken and not archive.looks_like_one(path):
        raise Problem(Reason.INVALID, f"{path} exists, and is no backup. Choose another name.")
    with _snapshot():
        archive.write(path, _records(progress), passphrase)


def name_in(folder: Path) -> Path:
    return folder / f"humanlike-{timezone.now():%Y%m%d-%H%M%S}.backup"


def keep_newest(folder: Path, count: int) -> None:
    """Of those that `name_in` named."""
    for old in sorted(path for path in folder.iterdir() if _NAME.fullmatch(path.name))[:-count]:
        old.unlink(missing_ok=True)
    for temporary in folder.glob(".humanlike-*.backup.*"):  # Of a process that was killed.
        with suppress(FileNotFoundError):
            if temporary.stat().st_mtime < time.time() - 3600:
                temporary.unlink()


@contextmanager
def _snapshot() -> Iterator[None]:
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        # Not `atomic`, which would take the write lock.
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield


def _records(progress: Progress) -> Iterator[Any]:
    # It does not migrate first: the moment before an upgrade is when a backup matters most.
    applied = sorted(MigrationRecorder(connection).applied_migrations())
    if not applied:
        raise Problem(Reason.NOT_FOUND, "There is nothing to back up. Check HUMANLIKE_HOME and DATABASE_URL.")
    if unknown := tables.unknown_of(applied):
        raise Problem(
            Reason.INVALID, f"A newer release has migrated this database ({unknown}). Back it up with that."
        )
    models = {
        name: model
        for name, model in tables.models_of(tables.state_after(applied)).items()
        if name not in LEFT_OUT
    }
    counts = {name: model._base_manager.count() for name, model in models.items()}
    made = {"release": version("humanlike"), "created_at": timezone.now().isoformat()}
    yield {"humanlike_backup": archive.FORMAT, **made, "migrations": applied, "rows": counts}
    done, total = 0, sum(counts.values())
    for name, model in models.items():
        fields = model._meta.concrete_fields
        yield {"table": name, "columns": [field.column for field in fields], "last_id": tables.last_id(model)}
        encoders = [tables.CODECS.get(field.get_internal_type(), [None])[0] for field in fields]
        for row in (
            model._base_manager.order_by().values_list(*(field.attname for field in fields)).iterator(100)
        ):
            yield tables.converted(row, encoders)
            if not (done := done + 1) % 500:
                progress(done, total)
