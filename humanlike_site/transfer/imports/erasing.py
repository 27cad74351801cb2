"""Takes a user who is being erased out of the stored uploads."""

import logging
import struct
from collections.abc import Collection
from functools import partial

from django.db.models import Q

from humanlike_site.transfer.imports.files import delete_file, delete_upload, read_file
from humanlike_site.transfer.imports.job import Job
from humanlike_site.transfer.imports.models import Upload
from humanlike_site.transfer.imports.services import read, watch_users
from memory.characters.erasures import Erased, user_subjects
from memory.core.access.rights import Access
from memory.core.db.steps import step
from memory.core.errors import Problem

logger = logging.getLogger(__name__)
# The uploads whose users are known without parsing their files.
PARSED = Q(subjects__isnull=False)
# Any other is stopped by its worker, which heeds the erasures since it was queued.
PARSED_OR_UNWATCHED = PARSED | ~Q(state=Upload.State.RUNNING) | Q(queued_at=None)


def forget_uploads(access: Access, user: str, among: Q) -> bool:
    """Stops the imports that hold the user, and deletes the reports of those that did. True if there were any."""
    wanted, found = user_subjects(user, access.characters), False
    uploads = Upload.objects.filter(among, workspace=access.workspace_id)
    for pk in list(uploads.values_list("pk", flat=True)):
        if not (upload := uploads.filter(pk=pk).first()):
            continue
        subjects = _subjects_of(upload)
        if subjects is None:
            # Nobody can say whose words its name, its report or its error quote.
            in_reach = access.characters is None or upload.options.get("character") in access.characters
            if in_reach and upload.state != Upload.State.RUNNING:
                delete_upload(pk)
        elif not wanted.isdisjoint(subjects):
            found = True
            if upload.state in (Upload.State.RUNNING, Upload.State.CHECKED):
                stop_upload(pk)
            else:
                delete_upload(pk)
    return found


def stop_upload(pk: int) -> None:
    """The row stays, with nothing from the file, to tell the curator why."""
    stopped = {"state": Upload.State.FAILED, "error": Erased("user").message, "due_at": None}
    blank = {"name": "-", "options": {}, "report": {}, "subjects": b""}
    # The file first: after a crash, the next erasure must still find the row by its subjects.
    delete_file(pk)
    unimported = Upload.objects.filter(pk=pk).exclude(state=Upload.State.DONE)
    if not step(partial(unimported.update, **stopped, **blank)):
        delete_upload(pk)  # It has just ended.


def record_subjects(pk: int, subjects: Collection[int]) -> None:
    unread = Upload.objects.filter(pk=pk, subjects=None)
    step(partial(unread.update, subjects=struct.pack(f"<{len(subjects)}q", *subjects)))


def _subjects_of(upload: Upload) -> Collection[int] | None:
    if upload.subjects is not None:
        return struct.unpack(f"<{len(upload.subjects) // 8}q", upload.subjects)
    if (raw := read_file(upload)) is None:
        return None
    job = Job(Access.of_system(upload.workspace_id), upload.name, upload.options)
    try:
        watch_users(job, read(job, raw))
    except Problem:
        return None  # Its worker will report the same problem, and delete the file.
    except Exception:
        logger.exception("Import %d could not be searched for an erased user.", upload.pk)
        return None
    record_subjects(upload.pk, job.watch.subjects)
    return job.watch.subjects
