from celery import shared_task

from replies import alarms
from replies.delivery import changes
from replies.drafting import writing
from replies.turns import debounce
from replies.webhooks import sending


@shared_task(name="replies.send_due")
def send_due(conversation_id: int, at: float) -> None:
    with alarms.ringing(at):
        changes.send_due(conversation_id)


@shared_task(name="replies.end_due_turns")
def end_due_turns(conversation_id: int, at: float) -> None:
    with alarms.ringing(at):
        debounce.end_due_turns(conversation_id)


@shared_task(name="replies.send_webhooks")
def send_webhooks(webhook_id: int) -> None:
    sending.send_webhooks(webhook_id)


@shared_task(name="replies.write_draft")
def write_draft(reply_id: int) -> None:
    writing.write_draft(reply_id)
