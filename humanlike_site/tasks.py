from celery import shared_task

from humanlike_site.importing import uploads


@shared_task(name="site.import")
def run_upload(pk: int) -> None:
    uploads.run_upload(pk)
