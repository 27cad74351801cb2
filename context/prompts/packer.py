"""Packs a turn's material into chat messages that fit a budget. Pure: no database, no clock."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from zoneinfo import ZoneInfo

from context.compression.budget import Budget, shorten
from context.conversations.models import Role
from context.prompts.prompt_strings import PromptStrings
from context.recall.recollections import Recollection
from memory.redaction.rules import Redactor

# What chat templates add around each message, and before the answer.
MESSAGE_TOKENS = 4
_ANSWER_TOKENS = 3
# The last few messages come before anything recalled: without them the latest makes no sense.
CLOSE_MESSAGES = 4
_TAG = re.compile(r"<(?=\s*/?\s*recalled)", re.IGNORECASE)


@dataclass(frozen=True)
class Material:
    wording: PromptStrings
    zone: ZoneInfo
    is_group: bool
    names: Mapping[str, str]  # by user id, as given in this conversation
    persona: str
    situation: Sequence[str]
    latest: Recollection | None
    recent: Sequence[Recollection]  # newest first
    pinned: Sequence[Recollection]
    recalled: Sequence[Recollection]  # best first
    summary: Sequence[Recollection] = ()  # the gist of what came before `recent`

    def through(self, redact: Redactor) -> "Material":
        """Before anything is counted or cut, so that half a secret cannot slip past its pattern."""
        if not redact.rules:
            return self

        def cleaned(said: Recollection) -> Recollection:
            why = {name: value for name, value in said.why.items() if name != "terms"}
            return replace(
                said,
                text=redact(said.text),
                user_name=redact(said.user_name),
                user_id=said.user_id and redact(said.user_id),
                why=why,
            )

        lists: dict[str, Any] = {
            name: [*map(cleaned, getattr(self, name))] for name in ("recent", "pinned", "recalled", "summary")
        }
        return replace(
            self,
            names={redact(user): redact(name) for user, name in self.names.items()},
            persona=redact(self.persona),
            situation=[redact(line) for line in self.situation],
            latest=self.latest and cleaned(self.latest),
            **lists,
        )


@dataclass(frozen=True)
class Item:
    kind: str
    id: str
    conversation_id: str | None
    text: str
    score: float
    tokens: int
    why: dict[str, Any]


@dataclass(frozen=True)
class Context:
    messages: list[dict[str, str]]
    items: list[Item]
    token_count: int


def pack(
    material: Material, max_tokens: int, count: Callable[[str], int], alternate: bool = False
) -> Context:
    room = max_tokens - _ANSWER_TOKENS - MESSAGE_TOKENS
    while True:
        context = _Packer(material, Budget(room, count)).pack(alternate)
        # A real tokenizer may count joined text higher than its parts.
        if context.token_count <= max_tokens:
            return context
        room -= context.token_count - max_tokens


class _Packer:
    def __init__(self, material: Material, budget: Budget) -> None:
        self.material, self.budget, self.total = material, budget, budget.left
        self.transcript: list[tuple[Recollection, str]] = []  # newest first
        self.recalled: dict[int, tuple[Recollection, str, int]] = {}
        self.pinned: dict[int, tuple[Recollection, str, int]] = {}
        self.frame = f"{material.wording.recalled}\n<recalled>\n{{}}\n</recalled>"

    def pack(self, alternate: bool) -> Context:
        material, budget = self.material, self.budget
        persona_tokens = budget.count(material.persona)
        latest = ""
        if material.latest:
            # A long message and a long persona share the room; neither may push the other out.
            room = max(self.total // 2, self.total * 3 // 4 - persona_tokens, min(self.total, 32))
            latest = budget.take_shortened(
                self._spoken(material.latest), room, extra=MESSAGE_TOKENS, keep="both"
            )
        persona = budget.take_shortened(
            material.persona, budget.left * (2 if material.pinned else 3) // 4, extra=2
        )
        self._take_pinned(budget.left * 3 // 4)
        situation = [line for line in material.situation if budget.take(line, extra=2)]

        self._take_transcript(CLOSE_MESSAGES, budget.left // 3)
        self._take_recalled(material.recalled, budget.left * 3 // 5)
        self._take_recalled(material.summary, budget.left // 3)
        self._take_transcript(len(material.recent), budget.left)
        self._take_recalled(material.recalled, budget.left)

        turns = [(said.role, text) for said, text in reversed(self.transcript)]
        messages = _chat([*turns, *([(Role.USER, latest)] if latest else [])], alternate)
        pinned = (
            self.frame.format("\n".join(line for _, line, _ in self.pinned.values())) if self.pinned else ""
        )
        if system := "\n\n".join(
            filter(None, [persona, pinned, "\n".join(situation), self._recalled_block()])
        ):
            messages.insert(0, {"role": "system", "content": system})
        tokens = sum(budget.count(message["content"]) + MESSAGE_TOKENS for message in messages)
        return Context(messages, self._items(), tokens + _ANSWER_TOKENS if messages else 0)

    def _take_pinned(self, share: int) -> None:
        floor = self.budget.left - share
        for found in self.material.pinned:
            frame_tokens, line = (
                0 if self.pinned else self.budget.count(self.frame) + 2,
                self._line(found, share),
            )
            if spent := self.budget.take(line, extra=1 + frame_tokens, at_most=self.budget.left - floor):
                self.pinned[found.document_id] = (found, line, spent - frame_tokens)

    def _take_transcript(self, up_to: int, share: int) -> None:
        floor = self.budget.left - share
        for said in self.material.recent[len(self.transcript) : up_to]:
            # One very long message must not hide everything before it.
            text = shorten(self._spoken(said), max(self.total // 4, 20), self.budget.count, "both")
            refund = self.recalled[said.document_id][2] if said.document_id in self.recalled else 0
            self.budget.give_back(refund)
            if not self.budget.take(text, extra=MESSAGE_TOKENS, at_most=self.budget.left - floor):
                self.budget.give_back(-refund)
                return
            self.recalled.pop(said.document_id, None)
            self.transcript.append((said, text))

    def _take_recalled(self, offered: Sequence[Recollection], share: int) -> None:
        floor = self.budget.left - share
        shown = {said.document_id for said, _ in self.transcript} | set(self.pinned)
        verbatim = {text for _, text in self.transcript}
        for found in offered:
            if (
                found.document_id in shown
                or found.document_id in self.recalled
                or (found.kind != "memory" and found.text in verbatim)
            ):
                continue
            frame_tokens = 0 if self.recalled else self.budget.count(self.frame) + 2
            # The best match may use whatever is left, so that a small budget still remembers.
            room = self.budget.left - (floor if self.recalled else 0)
            line = self._line(found, self.total // (6 if found.kind != "memory" else 3))
            if spent := self.budget.take(line, extra=1 + frame_tokens, at_most=room):
                self.recalled[found.document_id] = (found, line, spent - frame_tokens)

    def _line(self, found: Recollection, tokens: int) -> str:
        text = excerpt(_one_line(found.text), found.why.get("terms", []), max(tokens, 40), self.budget.count)
        wording, day = self.material.wording, found.at.astimezone(self.material.zone).date().isoformat()
        if found.role:
            label = f"[{day}] {self._speaker(found)}:"
        elif found.user_id:
            label = f"[{day}] {wording.about.format(name=self._speaker(found))}"
        else:
            label = wording.labels[found.memory_type or ""]
        return _TAG.sub("‹", f"{label} {text}")

    def _speaker(self, said: Recollection) -> str:
        material = self.material
        if said.role == Role.CHARACTER:
            return material.wording.you
        name = _one_line(said.user_name or material.names.get(said.user_id or "", ""))
        return name or (said.user_id if material.is_group else "") or material.wording.user

    def _spoken(self, said: Recollection) -> str:
        if self.material.is_group and said.role == Role.USER:
            # Indented, so that a line of someone's message cannot pass for another speaker.
            return f"{self._speaker(said)}: " + "\n  ".join(said.text.splitlines())
        return said.text

    def _recalled_block(self) -> str:
        in_time = sorted(
            self.recalled.values(),
            key=lambda entry: (bool(entry[0].role or entry[0].user_id), entry[0].at, entry[0].document_id),
        )
        return self.frame.format("\n".join(line for _, line, _ in in_time)) if in_time else ""

    def _items(self) -> list[Item]:
        best_first = [
            *self.pinned.values(),
            *sorted(self.recalled.values(), key=lambda entry: -entry[0].score),
        ]
        return [
            Item(r.kind, r.id, r.conversation_id, r.text, r.score, cost, r.why) for r, _, cost in best_first
        ]


def excerpt(text: str, terms: Sequence[str], tokens: int, count: Callable[[str], int]) -> str:
    """The part of a long text that the query matched."""
    if count(text) <= tokens:
        return text
    lowered = text.lower()
    first = next(
        (place for term in sorted(terms, key=len, reverse=True) if (place := lowered.find(term)) >= 0), 0
    )
    start = max(0, first - tokens // 4)
    return shorten(f"…{text[start:]}" if start else text, tokens, count)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _chat(turns: Sequence[tuple[str | None, str]], alternate: bool) -> list[dict[str, str]]:
    """A reply's chunks become one message. With `alternate`, so do a user's, and a user speaks first."""
    messages: list[dict[str, str]] = []
    for speaker, text in turns:
        role = "assistant" if speaker == Role.CHARACTER else "user"
        if messages and messages[-1]["role"] == role and (alternate or role == "assistant"):
            messages[-1]["content"] += f"\n{text}"
        elif messages or role == "user" or not alternate:
            messages.append({"role": role, "content": text})
    return messages
