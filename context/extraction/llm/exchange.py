"""A run of messages as the model sees it, and how it is asked about one."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from django.conf import settings

from context.conversations.models import Conversation, Message, Role
from memory.core.llm import client
from memory.core.llm.answers import objects_in
from memory.core.llm.usage import Spender
from memory.language.tokens import count_tokens
from memory.redaction.rules import redactor

_MOST_CHARACTERS = 3000
_MOST_ANSWERS = 80


def fitting(messages: Iterable[Message], other_tokens: int) -> list[Message]:
    """The first of them that are in one scene, and fit a prompt beside so many other tokens. Always one."""
    room, kept = settings.HUMANLIKE_LLM_CONTEXT - other_tokens, list[Message]()
    for message in messages:
        room -= count_tokens(message.text[:_MOST_CHARACTERS]) + 12
        if kept and (room < 0 or message.document.scene_id != kept[0].document.scene_id):
            break
        kept.append(message)
    return kept


class Exchange:
    def __init__(self, conversation: Conversation, messages: Sequence[Message]) -> None:
        self.conversation, self.redact = conversation, redactor(conversation.character.workspace_id)
        # What the user has asked the character to forget is not shown.
        self.messages = [message for message in messages if message.document.active]
        self.texts = {message.pk: self.redact(message.text)[:_MOST_CHARACTERS] for message in self.messages}

    def cited(self, numbers: Any) -> list[Message]:
        """Nothing, if any of the numbers is not a message's."""
        by_number = {str(number): message for number, message in enumerate(self.messages, 1)}
        wanted = dict.fromkeys(map(str, numbers if isinstance(numbers, list) else [numbers]))
        return [by_number[number] for number in wanted] if wanted.keys() <= by_number.keys() else []

    def ask(self, task: str, instructions: str, preface: str = "") -> list[dict[str, Any]]:
        prompt = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": preface + self._log()},
        ]
        answer = client.complete(prompt, spender=Spender(self.conversation.character.workspace_id, task))
        return objects_in(answer)[:_MOST_ANSWERS]

    def speaker(self, message: Message) -> str:
        if message.role == Role.CHARACTER:
            return "character"
        if not self.conversation.is_group:
            return "user"
        authors = list(dict.fromkeys(said.author_id for said in self.messages if said.author_id))
        name = json.dumps(self.redact(message.author_name), ensure_ascii=False)
        return f"user{authors.index(message.author_id or 0) + 1} {name}"

    def _log(self) -> str:
        lines, last_day = [], ""
        for number, message in enumerate(self.messages, 1):
            if (day := f"{message.sent_at.astimezone(self.conversation.zone):%Y-%m-%d %a}") != last_day:
                lines.append(f"[{(last_day := day)}]")
            lines.append(
                f"{number} {self.speaker(message)}: {json.dumps(self.texts[message.pk], ensure_ascii=False)}"
            )
        return "\n".join(lines)
