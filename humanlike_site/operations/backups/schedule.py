"""Backups into HUMANLIKE_BACKUP_DIR, by whichever process first sees that one is due."""

import logging
import subprocess
import sys
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from humanlike_site.operations.backups.models import BackupSchedule
from memory.core.db.leases import Lease

logger = logging.getLogger(__name__)
# After a failure, or a process that died at it.
_AGAIN_AFTER = timedelta(hours=1)
# A process of its own, which cannot hold the interpreter while a chunk is due.
_COMMAND = [
    sys.executable,
    "-P",
    "-c",
    "import os, humanlike_site.cli as cli; getattr(os, 'nice', int)(10); cli.main()",
]


def back_up_if_due(now: datetime) -> None:
    if not settings.HUMANLIKE_BACKUP_DIR:
        return
    last, _ = BackupSchedule.objects.get_or_create(pk=1)
    every = settings.HUMANLIKE_BACKUP_EVERY
    has_succeeded = last.started_at and last.succeeded_at and last.succeeded_at >= last.started_at
    if last.started_at and now < last.started_at + (every if has_succeeded else min(every, _AGAIN_AFTER)):
        return
    row = BackupSchedule.objects.filter(pk=1)
    # The field holds when the lease began. How long it lasts depends on the outcome, as worked out above.
    if not Lease(row, "started_at", timedelta(0)).acquire(Q(started_at=last.started_at), now):
        return
    arguments = [
        "backup",
        f"{settings.HUMANLIKE_BACKUP_DIR}/",
        "--keep",
        str(settings.HUMANLIKE_BACKUP_KEEP),
        "-v0",
    ]
    result = subprocess.run([*_COMMAND, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        cause = (result.stderr.strip().splitlines() or [f"It ended with status {result.returncode}."])[-1]
        logger.error("The scheduled backup failed. %s", cause)
        row.update(error=cause)
    else:
        row.update(error="", succeeded_at=timezone.now())
