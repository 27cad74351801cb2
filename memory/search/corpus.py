"""Opens scopes for searching, through a cache of indexes that is bounded in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from uuid import UUID

import numpy as np
from django.conf import settings
from django.db.models import Count, Max, Sum
from numpy.typing import NDArray

from memory.core.db.prepared import Prepared
from memory.embeddings.backend import all_backends
from memory.embeddings.embedder import Vectors
from memory.search.columns import Columns
from memory.search.index import AllMemories, Index, Snapshot
from memory.search.models import Document, Kind, Scope
from memory.search.postings import Matches
from memory.search.scopes import scope_name

_Key = tuple[UUID, type[Index], tuple[int, ...]]


class Corpus:
    """Several scopes as one table of rows."""

    def __init__(self, parts: Sequence[Snapshot]) -> None:
        self.parts = [part for part in parts if len(part.columns)] or [Snapshot()]
        self.columns = Columns.joined([part.columns for part in self.parts])
        self._offsets = list(accumulate((len(part.columns) for part in self.parts[:-1]), initial=0))

    def find(self, codes: NDArray[np.uint64]) -> Matches:
        found = (part.postings.find(codes) for part in self.parts)
        return Matches.joined(list(zip(found, self._offsets, strict=True)))

    def similarities(self, vector: Vectors, model: int) -> NDArray[np.float32]:
        return np.concatenate(
            [part.matrix.similarities(vector, model, len(part.columns)) for part in self.parts]
        )


class IndexCache:
    def __init__(self) -> None:
        self._indexes: OrderedDict[_Key, Index] = OrderedDict()
        self._sizes: dict[_Key, int] = {}
        self._lock = threading.Lock()
        self.nbytes = 0

    def snapshot(self, owner_id: int, token: UUID, revision: int, kind: type[Index] = Index) -> Snapshot:
        key = (token, kind, tuple(backend.code for backend in all_backends()))
        with self._lock:
            index = self._indexes[key] = self._indexes.get(key) or kind(owner_id, key[2])
            self._indexes.move_to_end(key)
        snapshot = index.at(revision)
        with self._lock:
            if key in self._indexes:
                size = snapshot.nbytes
                self.nbytes += size - self._sizes.get(key, 0)
                self._sizes[key] = size
            # The last two stay even if too large, as one turn reads two scopes.
            while self.nbytes > settings.HUMANLIKE_INDEX_MB * 2**20 and len(self._indexes) > 2:
                self._drop(next(iter(self._indexes)))
        return snapshot

    def forget(self, tokens: Collection[UUID]) -> None:
        with self._lock:
            for key in [key for key in self._indexes if key[0] in tokens]:
                self._drop(key)

    def _drop(self, key: _Key) -> None:
        del self._indexes[key]
        self.nbytes -= self._sizes.pop(key, 0)


indexes = IndexCache()
_named = Prepared(lambda name: Scope.objects.filter(name=name).values_list("pk", "token", "revision"))


def open_corpus(scope_names: Iterable[str]) -> Corpus:
    """Never call this after a write in the same transaction: a rollback would not reach the cache."""
    return Corpus([indexes.snapshot(*scope) for name in sorted(scope_names) for scope in _named(name)])


def open_all_memories(character_id: int) -> Corpus:
    documents = Document.objects.filter(scope__character=character_id, kind__gt=Kind.MESSAGE)
    checksum = hash(tuple(documents.aggregate(Count("pk"), Max("pk"), Sum("revision")).values()))
    scopes = _named(scope_name(character_id))
    return Corpus([indexes.snapshot(character_id, token, checksum, AllMemories) for _, token, _ in scopes])
