"""Fills an empty database from a backup of this release or an earlier one."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.core.management.color import no_style
from django.db import DatabaseError, DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from humanlike_site.operations.backups import archive, tables
from humanlike_site.operations.backups.archive import refusal
from humanlike_site.operations.backups.backup import Progress
from humanlike_site.operations.backups.tables import insert_rows
from humanlike_site.operations.installation import alone, migrate
from memory.core.errors import Reason
from replies.events.log import skip_ahead

logger = logging.getLogger(__name__)
# Everything else belongs to a row of these, or is made by migrating.
_OWNERS = ("memory_workspace", "auth_user")


def verify(path: Path, passphrase: str) -> dict[str, Any]:
    """Reads the whole file, and returns its first line."""
    records, counts, table = archive.read(path, passphrase), Counter[str](), ""
    header = next(records, None)
    if not isinstance(header, dict) or "humanlike_backup" not in header:
        raise refusal("It is not a Humanlike backup.")
    try:
        for record in records:
            if isinstance(record, dict):
                table = record["table"]
            else:
                counts[table] += 1
        header["migrations"] = [(app, name) for app, name in header["migrations"]]
        if header["humanlike_backup"] > archive.FORMAT or tables.unknown_of(header["migrations"]):
            raise refusal(f"It was made by a newer release, {header['release']}. Upgrade first.")
        if counts != Counter(header["rows"]):
            raise refusal("It is damaged: rows are missing.")
    except (KeyError, TypeError, ValueError):
        raise refusal("It is damaged.") from None
    return header


def restore(
    path: Path, passphrase: str = "", progress: Progress = lambda done, total: None
) -> dict[str, Any]:
    header = verify(path, passphrase)
    with alone():
        _require_empty()
        models = _tables_as_of(header["migrations"])
        try:
            with transaction.atomic():
                connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models)))
                _load(archive.read(path, passphrase), models, sum(header["rows"].values()), progress)
                connection.check_constraints()
                # In the same transaction, so that no crash can leave a log that would use a number twice.
                skip_ahead(models["memory_workspace"], models["replies_eventlog"])
        except (DataError, IntegrityError, KeyError, ValueError, TypeError) as error:
            if not isinstance(error, DatabaseError):
                logger.exception("The restore failed.")
            raise refusal(f"Its rows do not fit this database: {str(error).partition(chr(10))[0]}.") from None
    migrate()
    # The cache's keys hold revisions, which have just gone back. It gives None if Redis is unreachable.
    if settings.REDIS_URL and cache.delete_pattern("*") is None:  # type: ignore[attr-defined]
        logger.warning("Redis is unreachable, so its cache was not cleared. Empty Redis before serving.")
    return header


def _require_empty() -> None:
    existing = connection.introspection.table_names()
    with connection.cursor() as cursor:
        for table in _OWNERS:
            if table in existing and (cursor.execute(f"SELECT 1 FROM {table} LIMIT 1"), cursor.fetchone())[1]:
                hint = "Restore into a new HUMANLIKE_HOME or DATABASE_URL, before serving from it."
                raise refusal(f"This installation already has data. {hint}", Reason.NOT_EMPTY)


def _tables_as_of(migrations: list[tables.Migration]) -> dict[str, Any]:
    recorder = MigrationRecorder(connection)
    applied = set(recorder.applied_migrations())
    if unknown := tables.unknown_of(applied):
        raise refusal(f"Another program or a newer release has migrated this database ({unknown}).")
    if applied - set(migrations):
        # They are empty, and newer than the backup. A migration need not be reversible, so they start again.
        with connection.schema_editor() as editor:
            for table in tables.models_of(tables.state_after(applied)):
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
            recorder.flush()
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate(None, [step for step in plan if (step[0].app_label, step[0].name) in migrations])
    return tables.models_of(tables.state_after(migrations))


def _load(records: Iterator[Any], models: dict[str, Any], total: int, progress: Progress) -> None:
    counts, done = next(records)["rows"], 0
    for heading in records:
        model = models[heading["table"]]
        by_column = {field.column: field for field in model._meta.concrete_fields}
        fields = [by_column[column] for column in heading["columns"]]
        decoders = [tables.CODECS.get(field.get_internal_type(), [None, None])[1] for field in fields]
        rows = islice(records, counts[heading["table"]])
        while batch := [tables.converted(row, decoders) for row in islice(rows, 200)]:
            insert_rows(fields, batch)
            progress(done := done + len(batch), total)
        tables.set_last_id(model, heading["last_id"])
