from celery import shared_task

from memory.search.backlog import embed_backlog


@shared_task(name="memory.embed")
def embed() -> None:
    embed_backlog()
