"""Gives documents their vectors, after they are already searchable by keyword."""

import threading
from collections import defaultdict
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from memory.core import jobs
from memory.core.db.queries import advance, batches, count_backlog
from memory.embeddings.backend import EmbeddingBackend, get_backend
from memory.embeddings.embedder import pack
from memory.search.models import Document, Scope

_BATCH = 32
_working = threading.Lock()
_last_checked: EmbeddingBackend | None = None


def sweep(now: datetime) -> None:
    """Loads the model if it is due, and hands any backlog to a worker."""
    backend = get_backend()
    backend.load_in_background()
    if backend.embedder and not _working.locked():
        _outdate_other_models(backend)
        if _waiting():
            jobs.enqueue("memory.embed", expires=5)


def pending(workspace_ids: tuple[int, ...]) -> int:
    backend = get_backend()
    if backend.state == "off":
        return 0
    waiting = Q(embedded_by=0) if _last_checked is backend else ~Q(embedded_by=backend.code)
    return count_backlog(Document.objects.filter(waiting), "scope__workspace", workspace_ids)


def embed_backlog() -> None:
    if _working.acquire(blocking=False):
        try:
            while embed_batch():
                pass
        finally:
            _working.release()


def embed_batch() -> int:
    """Returns how many documents it took on. 0 means that there is no backlog, or no model."""
    backend = get_backend()
    if not (embedder := backend.embedder) or not (waiting := _waiting()):
        return 0
    rows = [
        (pk, scope, edition, backend.outgoing(text, workspace))
        for pk, scope, edition, text, workspace in waiting
    ]
    texts = list(dict.fromkeys(text for *_, text in rows if embedder.reads(text)))
    if (vectors := backend.embed(texts) if texts else ()) is None:
        return 0
    packed = dict(zip(texts, map(pack, vectors), strict=True))
    by_scope = defaultdict(list)
    for pk, scope_id, edition, text in rows:
        by_scope[scope_id].append((pk, edition, packed.get(text, b"")))
    for scope_id, finished in by_scope.items():
        _store(scope_id, finished, backend.code)
    return len(rows)


def _waiting() -> list[tuple[int, int, int, str, int]]:
    """The newest first, so that a live message does not wait behind an import."""
    rows = Document.objects.filter(embedded_by=0).order_by("-pk")
    return list(rows.values_list("pk", "scope", "edition", "text", "scope__workspace")[:_BATCH])


@transaction.atomic
def _store(scope_id: int, finished: list[tuple[int, int, bytes]], code: int) -> None:
    try:
        revision = advance(Scope, "revision", scope_id)
    except Scope.DoesNotExist:
        return
    for pk, edition, vector in finished:
        # It may have been edited or deleted meanwhile.
        Document.objects.filter(pk=pk, edition=edition).update(
            vector=vector, embedded_by=code, revision=revision
        )


def _outdate_other_models(backend: EmbeddingBackend) -> None:
    global _last_checked
    if _last_checked is not backend:
        others = Document.objects.exclude(embedded_by__in=[0, backend.code])
        for batch in batches(list(others.values_list("pk", flat=True))):
            with transaction.atomic():
                others.filter(pk__in=batch).update(embedded_by=0)
        _last_checked = backend


def embed_soon(document: Document) -> None:
    if not document.embedded_by and get_backend().embedder:
        jobs.enqueue("memory.embed", expires=5)
