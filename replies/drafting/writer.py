"""Has the model write a draft, and turns it into a paced reply or a failure."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q
from django.utils import timezone

from context.conversations.meta import as_keys, meta_of
from context.conversations.models import Message
from context.conversations.services import lock_if_exists
from context.prompts.builder import Options, context_for_message
from memory.core import jobs
from memory.core.access.rights import Access
from memory.core.db.leases import Lease
from memory.core.llm import client
from memory.core.llm.client import Abandoned, ModelError
from memory.core.llm.usage import Spender
from replies.delivery.models import Draft, Reply
from replies.delivery.outbox import EXPIRES_AFTER, Outbox, outbox_of
from replies.drafting.services import TYPING, show_typing
from replies.pacing import options
from replies.pacing.models import overrides_of
from replies.pacing.plan import Step, plan

logger = logging.getLogger(__name__)
ATTEMPTS = 3
_LONGEST_WAIT = 30
_LEASE = TYPING * 2


def write_draft(reply_id: int) -> None:
    row, now = Draft.objects.filter(pk=reply_id), timezone.now()
    if not (draft := row.select_related("reply").first()):
        return
    lease = Lease(row, "due_at", _LEASE, holder={"attempts": draft.attempts + 1})
    if lease.acquire(Q(due_at__lte=now, attempts=draft.attempts)):
        draft.attempts += 1
        with suppress(Abandoned):
            _Writer(draft, lease).write()


def sweep(now: datetime) -> None:
    overdue = Draft.objects.filter(due_at__lte=now - timedelta(seconds=1)).order_by("due_at")
    for pk in overdue.values_list("pk", flat=True)[:100]:
        jobs.enqueue("replies.write_draft", pk, expires=2)


class _Writer:
    def __init__(self, draft: Draft, lease: Lease) -> None:
        self.draft, self.reply = draft, draft.reply
        self.lease = lease
        self.shown_at = draft.reply.created_at
        self.messages = Message.objects.filter(conversation=draft.thread).select_related(
            "document", "author", "conversation__character"
        )

    def write(self) -> None:
        if timezone.now() - self.reply.created_at > EXPIRES_AFTER:
            return self._end(Reply.State.EXPIRED, "too_late")
        try:
            while message := self.messages.filter(ref=self.reply.in_reply_to).first():
                if self._schedule(message, self._answer(message)):
                    return None
        except ModelError as error:
            return self._retry_or_fail(error)
        except (Abandoned, OperationalError, InterfaceError):
            raise
        except Exception:
            logger.exception("Reply %d could not be written.", self.reply.pk)
            return self._end(Reply.State.FAILED, "server_error", "The server's log has the cause.")
        return self._end(Reply.State.CANCELLED, "stale")

    def _answer(self, message: Message) -> list[Step]:
        if not client.is_used_for("replies"):
            raise ModelError("no_model", "Set HUMANLIKE_LLM_URL, or turn auto_reply off.", retry_after=None)
        character = message.conversation.character
        # The gap that matters is the one before the whole turn.
        meta = meta_of(self.messages.filter(pk=self.draft.first_message).first() or message)
        context = context_for_message(
            Access.of_system(character.workspace_id),
            message,
            meta and replace(meta, now=timezone.now()),
            Options(settings.HUMANLIKE_LLM_CONTEXT, alternate_roles=True),
        )
        answer = client.complete(
            context.messages, self._is_wanted, Spender(character.workspace_id, "replies")
        )
        text = own_words(answer, character.name, message.author_name)
        if not text:
            raise ModelError("model_empty", "The model wrote nothing for the character.")
        return plan(text, options.resolve(overrides_of(character)), lambda: as_keys(meta))

    def _is_wanted(self) -> bool:
        if (now := timezone.now()) - self.shown_at > TYPING * 0.8:
            with self._outbox() as outbox:
                self.lease.renew()
                show_typing(outbox, self.reply)
            self.shown_at = now
        return self.lease.held.exists()

    def _schedule(self, message: Message, steps: list[Step]) -> bool:
        """False if the message was edited or unsent meanwhile."""
        with self._outbox() as outbox:
            if not self.messages.filter(pk=message.pk, document__edition=message.document.edition).exists():
                return False
            self.lease.held.delete()
            self.reply.state = Reply.State.SCHEDULED
            self.reply.save(update_fields=["state"])
            if not outbox.pending:
                waited = round((outbox.now - self.reply.created_at).total_seconds() * 1000)
                steps[0] = Step(steps[0].text, max(0, steps[0].delay_ms - waited))
            outbox.add(self.reply, steps)
        return True

    def _retry_or_fail(self, error: ModelError) -> None:
        logger.warning("Attempt %d at reply %d failed: %s", self.draft.attempts, self.reply.pk, error)
        if error.retry_after is None or error.retry_after > _LONGEST_WAIT or self.draft.attempts >= ATTEMPTS:
            self._end(Reply.State.FAILED, error.reason, error.detail)
            return
        due_at = timezone.now() + timedelta(seconds=max(error.retry_after, self.draft.attempts))
        if self.lease.release(due_at):
            jobs.enqueue("replies.write_draft", self.reply.pk, eta=due_at + timedelta(milliseconds=50))

    def _end(self, state: Reply.State, reason: str, detail: str = "") -> None:
        with self._outbox() as outbox:
            self.reply.detail = detail
            outbox.stop(self.reply, state, reason)

    @contextmanager
    def _outbox(self) -> Iterator[Outbox]:
        with transaction.atomic():
            if not (conversation := lock_if_exists(self.draft.thread)) or not self.lease.held.exists():
                raise Abandoned
            with outbox_of(conversation) as outbox:
                yield outbox


def own_words(text: str, character: str, user: str) -> str:
    """A model may write a script: its own name first, and then the user's next line too."""
    if character:
        text = re.sub(rf"(?im)^\**{re.escape(character)}\**[:：]\**[ \t]*", "", text)
    others = "|".join(re.escape(name) for name in (user, "User", "{{user}}", "用户") if name)
    return re.split(rf"\n\**(?:{others})\**[:：]", text, maxsplit=1)[0].strip()
