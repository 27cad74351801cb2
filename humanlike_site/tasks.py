from celery import shared_task

from humanlike_site.transfer.imports import uploads


@shared_task(name="site.import")
def run_upload(pk: int) -> None:
    uploads.run_upload(pk)
