"""The thread that needs no broker: it finds pending work in the rows, at start-up and every second."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from datetime import datetime

from django.db import close_old_connections, connection
from django.utils import timezone

import context.extraction.learning
import context.novels.manuscripts.importing
import context.reading.bookmarks
import memory.embeddings.backlog
import memory.search.staging
import replies.drafting.writing
import replies.events.log
import replies.sweep
from humanlike_site.controller import tabs
from humanlike_site.importing import uploads

logger = logging.getLogger(__name__)
Job = Callable[[datetime], None]


def checkpoint(now: datetime) -> None:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")


EVERY_SECOND: list[Job] = [replies.sweep.sweep, replies.drafting.writing.sweep]
# On a thread of their own, since they may scan a table or wait for the disk.
EVERY_SECOND_SLOWLY: list[Job] = [
    memory.embeddings.backlog.sweep,
    context.extraction.learning.sweep,
    context.reading.bookmarks.sweep,
    uploads.sweep,
    checkpoint,
]
EVERY_HOUR: list[Job] = [
    uploads.prune,
    tabs.sweep,
    replies.events.log.prune,
    context.novels.manuscripts.importing.sweep,
    memory.search.staging.sweep,
]


def start_sweeper() -> None:
    for seconds, jobs in ((1, EVERY_SECOND), (1, EVERY_SECOND_SLOWLY), (3600, EVERY_HOUR)):
        threading.Thread(target=_repeat, args=(jobs, seconds), name="sweeper", daemon=True).start()


def _repeat(jobs: Sequence[Job], seconds: float) -> None:
    while True:
        for job in jobs:
            try:
                job(timezone.now())
            except Exception:
                logger.exception("%s failed, and will be tried again.", job.__module__)
            finally:
                close_old_connections()
        time.sleep(seconds)
