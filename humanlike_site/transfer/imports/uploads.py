"""Imports that the admin has handed to a worker."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F
from django.utils import timezone

from humanlike_site.transfer.imports.job import Job
from humanlike_site.transfer.imports.models import Upload, UploadedBytes
from humanlike_site.transfer.imports.services import import_file
from humanlike_site.transfer.imports.types import JobOptions
from memory.core import jobs, limits
from memory.core.access.rights import Access
from memory.core.db.leases import Lease
from memory.core.errors import Problem

logger = logging.getLogger(__name__)
# Reading a file reports no progress, and the largest takes a minute or two.
_LEASE = timedelta(minutes=5)
_KEPT_FOR = timedelta(days=1)
_ATTEMPTS = 3


@transaction.atomic
def start_upload(access: Access, name: str, content: bytes, options: JobOptions) -> Upload:
    upload = Upload.objects.create(
        workspace_id=access.workspace_id,
        name=name[-limits.NAME_LENGTH :],
        actor=access.actor,
        options=options,
    )
    UploadedBytes.objects.create(upload=upload, content=content)
    jobs.enqueue("site.import", upload.pk)
    return upload


def confirm_upload(access: Access, upload: Upload) -> None:
    """Imports a file that a dry run has checked."""
    checked = access.scope(Upload.objects.filter(pk=upload.pk, state=Upload.State.CHECKED))
    again = {
        "state": Upload.State.RUNNING,
        "due_at": timezone.now(),
        "attempts": 0,
        "percent": 0,
        "report": {},
    }
    if checked.update(options=upload.options | {"dry_run": False}, actor=access.actor, **again):
        jobs.enqueue("site.import", upload.pk)


def run_upload(pk: int) -> None:
    row = Upload.objects.filter(pk=pk)
    lease = Lease(row, "due_at", _LEASE)
    # Read only once it is ours: until then, a curator may still confirm a dry run.
    if not lease.acquire(attempts=F("attempts") + 1) or not (upload := row.first()):
        return

    def progress(done: int, total: int) -> None:
        if (percent := 100 * done // total) != upload.percent:
            upload.percent = percent
            lease.renew(percent=percent)

    job = Job(
        Access((upload.workspace_id,), upload.actor, via="admin"), upload.name, upload.options, progress
    )
    result: dict[str, Any]
    try:
        if upload.attempts > _ATTEMPTS:
            raise Problem.at("file", "The worker stopped each time that it read this file.")
        import_file(job, bytes(upload.file.content))
        result = {"state": Upload.State.CHECKED if job.dry_run else Upload.State.DONE, "report": job.report()}
    except (OperationalError, InterfaceError):
        raise
    except Problem as problem:
        result = {"state": Upload.State.FAILED, "error": problem.body()["message"].replace("\x00", "")}
    except Exception:
        logger.exception("Import %d failed.", pk)
        result = {"state": Upload.State.FAILED, "error": "The server failed. Its log has the cause."}
    with transaction.atomic():
        # Even if the lease was lost: the import has happened, and must not be run again.
        row.update(due_at=None, **result)
        if result["state"] != Upload.State.CHECKED:
            UploadedBytes.objects.filter(pk=pk).delete()


def forget_uploads(workspace_id: int) -> None:
    """A file or a report may hold the words of a user who is being erased."""
    Upload.objects.filter(workspace=workspace_id, due_at=None).delete()


def sweep(now: datetime) -> None:
    for pk in Upload.objects.filter(due_at__lte=now - timedelta(seconds=2)).values_list("pk", flat=True):
        jobs.enqueue("site.import", pk, expires=2)


def prune(now: datetime) -> None:
    Upload.objects.filter(due_at=None, created_at__lt=now - _KEPT_FOR).delete()
