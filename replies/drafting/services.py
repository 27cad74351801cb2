"""Asks the model for a reply. The request that causes this does not wait for it."""

from datetime import timedelta

from context.conversations.models import Message
from memory.core import jobs
from memory.core.api.fields import rfc3339
from memory.refs import new_ref
from replies.delivery.models import Draft, Reply
from replies.delivery.outbox import Outbox
from replies.events.models import EventType
from replies.pacing import options
from replies.pacing.models import overrides_of

TYPING = timedelta(seconds=5)


def start_draft(outbox: Outbox, message: Message, first_message: int) -> None:
    conversation = outbox.conversation
    reply = Reply(
        conversation=conversation,
        ref=new_ref("r"),
        state=Reply.State.DRAFTING,
        in_reply_to=message.ref,
        answers_id=message.author_id,
        concerns_id=message.author_id,
        scene_id=message.document.scene_id,
        interruptible=options.resolve(overrides_of(conversation.character)).cancel_on_new_message,
        created_at=outbox.now,
    )
    reply.save()
    Draft.objects.create(reply=reply, thread=conversation.pk, first_message=first_message, due_at=outbox.now)
    show_typing(outbox, reply)
    jobs.enqueue("replies.write_draft", reply.pk)


def show_typing(outbox: Outbox, reply: Reply) -> None:
    outbox.emit(EventType.TYPING, reply, until=rfc3339(outbox.now + TYPING))
