from celery import shared_task

from humanlike_site.transfer.imports import uploads


@shared_task(name="site.import")
def run_upload(pk: int) -> None:
    uploads.run_upload(pk)


@shared_task(name="site.end_imports")
def end_interrupted_imports() -> None:
    uploads.end_interrupted()
