"""One scope's documents in memory. It is a cache: the rows are the truth."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from django.db import connection

from memory.search.columns import STORED, Columns
from memory.search.models import Document, Tombstone
from memory.search.postings import Postings

_OVERHEAD_BYTES = 4_000


@dataclass(frozen=True)
class Snapshot:
    revision: int = 0
    columns: Columns = field(default_factory=lambda: Columns.of([], []))
    postings: Postings = field(default_factory=Postings)

    @property
    def nbytes(self) -> int:
        return _OVERHEAD_BYTES + self.columns.nbytes + self.postings.nbytes


class Index:
    def __init__(self, scope_id: int) -> None:
        self.scope_id = scope_id
        self.snapshot = Snapshot()
        self._lock = threading.Lock()

    def at_least(self, revision: int) -> Snapshot:
        with self._lock:
            if self.snapshot.revision < revision:
                self.snapshot = self._caught_up(self.snapshot, revision)
            return self.snapshot

    def _caught_up(self, old: Snapshot, revision: int) -> Snapshot:
        if np.count_nonzero(~old.columns.alive) > max(1000, len(old.columns) // 2):
            old = Snapshot()
        # No upper bound: a row that changes again meanwhile is read now, and once more next time.
        records = self._changed(Document, [*STORED, "terms"], old.revision)
        columns = old.columns
        if len(columns):
            stale = [
                record[0] for record in (*records, *self._changed(Tombstone, ["document_id"], old.revision))
            ]
            columns = replace(columns, alive=columns.alive & ~np.isin(columns.id, stale))
        packed_terms = [record[-1] for record in records]
        added = Columns.of(records, [len(packed) // 4 for packed in packed_terms])
        return Snapshot(
            revision, Columns.joined([columns, added]), old.postings.extended(len(columns), packed_terms)
        )

    def _changed(self, model: type[Document | Tombstone], names: Sequence[str], since: int) -> list[Any]:
        # Plain SQL: this runs on every turn, and the ORM's converters double a cold load.
        selected = ", ".join(f'"{model._meta.get_field(name).column}"' for name in names)  # type: ignore[union-attr]
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT {selected} FROM {model._meta.db_table} WHERE scope_id = %s AND revision > %s",
                [self.scope_id, since],
            )
            return list(cursor.fetchall())
