"""An upload's file, stored in parts so that no transaction writes or erases much at once."""

from functools import partial

from humanlike_site.transfer.imports.models import Upload, UploadedBytes, UploadedPart
from memory.core.db.sqlite import journal
from memory.core.db.steps import delete_in_steps, giving_way, step

PART_BYTES = 512 * 1024


def write_file(upload: Upload, content: bytes) -> None:
    step(partial(UploadedBytes.objects.create, upload=upload, content=content[:PART_BYTES]))
    for start in range(PART_BYTES, len(content), PART_BYTES):
        step(partial(UploadedPart.objects.create, upload=upload, content=content[start : start + PART_BYTES]))


def read_file(upload: Upload) -> bytes | None:
    """None if it is not all there."""
    contents = list(UploadedBytes.objects.filter(upload=upload).values_list("content", flat=True))
    parts = UploadedPart.objects.filter(upload=upload).order_by("pk")
    for pk in giving_way(parts.values_list("pk", flat=True)):
        contents += parts.filter(pk=pk).values_list("content", flat=True)
    content = b"".join(contents)
    return content if contents and upload.size in (None, len(content)) else None


def delete_file(pk: int) -> None:
    delete_in_steps(UploadedPart.objects.filter(upload=pk), 1)
    delete_in_steps(UploadedBytes.objects.filter(upload=pk), 1)
    journal.empty_soon()


def delete_upload(pk: int) -> None:
    delete_file(pk)
    delete_in_steps(Upload.objects.filter(pk=pk))
