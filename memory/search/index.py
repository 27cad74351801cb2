"""Documents in memory. It is a cache: the rows are the truth."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from memory.core.db.queries import hot_cursor
from memory.search.columns import STORED, Columns
from memory.search.models import Document, Kind, Scope, Tombstone
from memory.search.postings import Postings
from memory.search.vectors import Matrix

_OVERHEAD_BYTES = 6_000
_COLUMNS = {field.name: field.column for field in Document._meta.concrete_fields}
_SELECTED = ", ".join(f'"{_COLUMNS[name]}"' for name in STORED)
# Plain SQL: this runs on every turn, and the ORM's converters double a cold load.
_READ = f"SELECT {_SELECTED}, edition, terms, CASE WHEN embedded_by = %s THEN vector END FROM {Document._meta.db_table}"
_EDITION, _TERMS, _VECTOR = -3, -2, -1


@dataclass(frozen=True)
class Snapshot:
    revision: int = 0
    columns: Columns = field(default_factory=lambda: Columns.of([], []))
    postings: Postings = field(default_factory=Postings)
    matrix: Matrix = field(default_factory=Matrix)

    @property
    def nbytes(self) -> int:
        return _OVERHEAD_BYTES + self.columns.nbytes + self.postings.nbytes + self.matrix.values.nbytes

    def extended(self, records: Sequence[Any]) -> "Snapshot":
        if not records:
            return self
        first, packed_terms = len(self.columns), [record[_TERMS] for record in records]
        return Snapshot(
            self.revision,
            Columns.joined(
                [self.columns, Columns.of(records, [len(packed) // 4 for packed in packed_terms])]
            ),
            self.postings.extended(first, packed_terms),
            self.matrix.filled([(row, r[_VECTOR]) for row, r in enumerate(records, first) if r[_VECTOR]]),
        )


class Index:
    """One scope. It catches up by reading only what has changed."""

    def __init__(self, owner_id: int, model_code: int) -> None:
        self.owner_id, self.model_code = owner_id, model_code
        self.snapshot = Snapshot()
        self._lock = threading.Lock()

    def at(self, revision: int) -> Snapshot:
        with self._lock:
            if self._is_behind(revision):
                self.snapshot = replace(self._caught_up(self.snapshot), revision=revision)
            return self.snapshot

    def _is_behind(self, revision: int) -> bool:
        return self.snapshot.revision < revision

    def _caught_up(self, old: Snapshot) -> Snapshot:
        if np.count_nonzero(~old.columns.alive) > max(1000, len(old.columns) // 2):
            old = Snapshot()
        # No upper bound: a row that changes again meanwhile is read now, and once more next time.
        since = (self.owner_id, old.revision)
        records = _fetch(
            f"{_READ} WHERE scope_id = %s AND revision > %s ORDER BY revision", self.model_code, *since
        )
        if not len(old.columns):
            return old.extended(sorted(records, key=lambda record: record[0]))
        edited = [record for record in records if record[_EDITION] > old.revision]
        graves = _fetch(
            f"SELECT document_id FROM {Tombstone._meta.db_table} WHERE scope_id = %s AND revision > %s",
            *since,
        )
        alive = old.columns.alive & ~np.isin(old.columns.id, [record[0] for record in (*edited, *graves)])
        vectors = {r[0]: r[_VECTOR] for r in records if r[_EDITION] <= old.revision and r[_VECTOR]}
        rows = np.flatnonzero(alive & np.isin(old.columns.id, list(vectors))).tolist() if vectors else []
        matrix = old.matrix.filled([(row, vectors[old.columns.id[row]]) for row in rows])
        return replace(old, columns=replace(old.columns, alive=alive), matrix=matrix).extended(edited)


class AllMemories(Index):
    """Every memory of one character, about whomever. Its revision is a checksum, and a change reloads it."""

    def _is_behind(self, revision: int) -> bool:
        return self.snapshot.revision != revision

    def _caught_up(self, old: Snapshot) -> Snapshot:
        scopes = f"SELECT id FROM {Scope._meta.db_table} WHERE character_id = %s"
        where = f"WHERE kind > {Kind.MESSAGE.value} AND scope_id IN ({scopes}) ORDER BY id"
        return Snapshot().extended(_fetch(f"{_READ} {where}", self.model_code, self.owner_id))


def _fetch(sql: str, *parameters: int) -> list[Any]:
    with hot_cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())
