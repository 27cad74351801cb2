from celery import shared_task

from context.extraction import learning


@shared_task(name="context.extract")
def extract(conversation_id: int) -> None:
    learning.extract(conversation_id)
