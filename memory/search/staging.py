"""Many documents, all or nothing, with no long transaction: they are written inactive, and one update shows them."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from uuid import uuid4

from django.db import connection, transaction
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from memory.core.db.queries import batches
from memory.core.errors import Problem, Reason
from memory.search.documents import add_documents, remove_documents
from memory.search.models import Document, Scope, Staged

BATCH = 100
CHANGED = Problem(
    Reason.CHANGED_SINCE, "Something else changed the same data meanwhile. Nothing was imported."
)


class Staging:
    def __init__(self) -> None:
        self.token, self._count = uuid4(), 0
        self._scope_ids: set[int] = set()

    def add(self, documents: Sequence[Document]) -> None:
        """In a short transaction. Each document has its `scope_id`."""
        began, now, by_scope = time.monotonic(), timezone.now(), defaultdict(list)
        marks = [Staged(token=self.token, active=document.active, at=now) for document in documents]
        for document in documents:
            document.active = False
            by_scope[document.scope_id].append(document)
        for scope_id in sorted(by_scope):
            add_documents(scope_id, by_scope[scope_id])
        for mark, document in zip(marks, documents, strict=True):
            mark.pk = document.pk
        Staged.objects.bulk_create(marks)
        if connection.vendor == "sqlite":
            # Another process's writer only tries now and then, and must find the lock free.
            transaction.on_commit(partial(time.sleep, 2 * (time.monotonic() - began)))
        self._count += len(documents)
        self._scope_ids |= by_scope.keys()

    def publish(self) -> None:
        """In the transaction that ends the import."""
        for ids in batches(sorted(self._scope_ids)):
            Scope.objects.filter(pk__in=ids).update(revision=F("revision") + 1)
        marks = Staged.objects.filter(token=self.token)
        revision = Subquery(Scope.objects.filter(pk=OuterRef("scope")).values("revision"))
        shown = Document.objects.filter(pk__in=marks.filter(active=True).values("pk"))
        shown.update(active=True, revision=revision, edition=revision)
        if marks.delete()[0] != self._count:
            raise CHANGED


@contextmanager
def staging() -> Iterator[Staging]:
    staged = Staging()
    try:
        yield staged
    finally:
        if not transaction.get_connection().needs_rollback:
            discard(Staged.objects.filter(token=staged.token))


def discard(marks: QuerySet[Staged]) -> None:
    while ids := list(marks.values_list("pk", flat=True)[:BATCH]):
        with transaction.atomic():
            remove_documents(Document.objects.filter(pk__in=ids, staged__isnull=False))


def sweep(now: datetime) -> None:
    """Drops what an import left behind when its process was killed."""
    discard(Staged.objects.filter(at__lt=now - timedelta(hours=6)))
