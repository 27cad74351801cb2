"""Packs a turn's material into chat messages that fit a budget. Pure: no database, no clock."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from context.compression.budget import Budget, shorten
from context.conversations.models import Role
from context.prompts.prompt_strings import PromptStrings
from context.prompts.sections import Section
from context.recall.recollections import Recollection
from memory.memories.search import RELEVANT
from memory.redaction.rules import Redactor

# What chat templates add around each message, and before the answer.
MESSAGE_TOKENS = 4
_ANSWER_TOKENS = 3
# The last few messages come before anything recalled: without them the latest makes no sense.
CLOSE_MESSAGES = 4
_TAG = re.compile(r"<(?=\s*/?\s*recalled)", re.IGNORECASE)
_LONG_GAP = timedelta(hours=3)
# Of a message that is offered because there is room, and not because it matches.
_LINE_TOKENS = 45
_Speaker = tuple[str | None, str | None]
_LISTS = ("recent", "pinned", "recalled", "summary", "lore", "profile", "current")


@dataclass(frozen=True)
class Material:
    strings: PromptStrings
    zone: ZoneInfo
    today: date
    is_group: bool
    names: Mapping[str, str]  # by user id, as given in this conversation
    persona: str
    situation: Sequence[str]
    latest: Recollection | None
    recent: Sequence[Recollection]  # newest first
    pinned: Sequence[Recollection]
    recalled: Sequence[Recollection]  # best first
    summary: Sequence[Recollection] = ()  # the gist of what came before `recent`
    lore: Sequence[Recollection] = ()
    profile: Sequence[Recollection] = ()  # the most needed first
    current: Sequence[Recollection] = ()
    tried_all_keys: bool = True

    def through(self, redact: Redactor) -> "Material":
        """Before anything is counted or cut, so that half a secret cannot slip past its pattern."""
        if not redact.rules:
            return self

        def cleaned(said: Recollection) -> Recollection:
            why = {name: value for name, value in said.why.items() if name != "terms"}
            return said._replace(
                text=redact(said.text),
                user_name=redact(said.user_name),
                user_id=said.user_id and redact(said.user_id),
                why=why,
            )

        lists: dict[str, Any] = {name: [*map(cleaned, getattr(self, name))] for name in _LISTS}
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
    section: str


@dataclass(frozen=True)
class Context:
    messages: list[dict[str, str]]
    items: list[Item]
    token_count: int
    warnings: Sequence[dict[str, str]] = ()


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
        self.sections: set[str] = set()
        # All that each speaker is shown to say in the transcript.
        self.spoken: dict[_Speaker, str] = defaultdict(str)
        if material.latest:
            self.spoken[_speaker_of(material.latest)] = material.latest.text
        self.lines: dict[int, str] = {}
        self.frame = f"{material.strings.recalled}\n<recalled>\n{{}}\n</recalled>"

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
        self._take_recalled(material.lore, budget.left // 2)
        # Each part is sure of a share. What one leaves goes to the transcript, and then to the rest by worth.
        room = budget.left
        self._take_recalled(material.recalled[:1], room)
        self._take_recalled(material.current, room // 7)
        self._take_recalled(material.profile, room // 5)
        self._take_recalled(material.recalled, room // 4)
        self._take_recalled(material.summary, budget.left // 4)
        self._take_transcript(len(material.recent), budget.left)
        self._take_recalled(material.lore, budget.left)
        for offered in (material.recalled, material.profile, material.current, material.summary):
            self._take_recalled(offered, budget.left)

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
        warnings = self._warnings(persona, latest)
        return Context(messages, self._items(), tokens + _ANSWER_TOKENS if messages else 0, warnings)

    def _warnings(self, persona: str, latest: str) -> list[dict[str, str]]:
        material, missing = self.material, len(self.material.pinned) - len(self.pinned)
        found = [
            ("persona_cut", persona != material.persona, "The persona was cut to fit max_tokens."),
            (
                "message_cut",
                material.latest and latest != self._spoken(material.latest),
                "The user's message was cut to fit max_tokens.",
            ),
            (
                "pinned_left_out",
                missing,
                f"{missing} of the pinned memories were left out to fit max_tokens.",
            ),
            ("lore_left_out", not material.tried_all_keys, "Some lorebook keys were too costly to try."),
        ]
        return [{"reason": reason, "message": message} for reason, happened, message in found if happened]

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
        floor, recent = self.budget.left - share, self.material.recent
        # A line that a message of the transcript repeats gives way to it.
        recalled, all_said = defaultdict(list), "\0".join(said.text for said in recent)
        for pk, (found, *_) in self.recalled.items():
            if found.text in all_said:
                recalled[_speaker_of(found)].append((pk, found.text))
        for place in range(len(self.transcript), min(up_to, len(recent))):
            said = recent[place]
            # One very long message must not hide everything before it.
            text = shorten(self._spoken(said), max(self.total // 4, 20), self.budget.count, "both")
            repeats = {said.document_id, *(pk for pk, words in recalled[_speaker_of(said)] if words in text)}
            repeats &= self.recalled.keys()
            if place + 1 < len(recent) and (passed := said.at - recent[place + 1].at) >= _LONG_GAP:
                text = f"{self.material.strings.gap(passed, self._day(said))}\n{text}"
            refund = sum(self.recalled[pk][2] for pk in repeats)
            self.budget.give_back(refund)
            if not self.budget.take(text, extra=MESSAGE_TOKENS, at_most=self.budget.left - floor):
                self.budget.give_back(-refund)
                return
            for pk in repeats:
                del self.recalled[pk]
            self.transcript.append((said, text))
            self.spoken[_speaker_of(said)] += f"\0{text}"

    def _take_recalled(self, offered: Sequence[Recollection], share: int) -> None:
        if share < 8 or not offered:
            return
        floor = self.budget.left - share
        taken = {said.document_id for said, _ in self.transcript} | self.pinned.keys() | self.recalled.keys()
        for found in offered:
            if found.document_id in taken or found.text in self.spoken[_speaker_of(found)]:
                continue
            if (room := self.budget.left - floor) < 8:
                return
            frame_tokens = 0 if self.sections else self.budget.count(self.frame) + 2
            if found.section not in self.sections:
                frame_tokens += self.budget.count(self._heading(found)) + 1
            if found.document_id not in self.lines:
                is_match = found.kind == "memory" or found.score >= RELEVANT
                tokens = self.total // (3 if found.kind == "memory" else 10) if is_match else _LINE_TOKENS
                self.lines[found.document_id] = self._line(found, tokens)
            line = self.lines[found.document_id]
            # A part's heading is not held against its share, so that a small budget still remembers.
            if spent := self.budget.take(line, extra=1 + frame_tokens, at_most=room + frame_tokens):
                self.recalled[found.document_id] = (found, line, spent - frame_tokens)
                self.sections.add(found.section)
                taken.add(found.document_id)
                floor = max(floor - frame_tokens, 0)

    def _line(self, found: Recollection, tokens: int) -> str:
        strings = self.material.strings
        text = excerpt(_one_line(found.text), found.why.get("terms", []), max(tokens, 40), self.budget.count)
        if found.section == Section.PROFILE or (found.user_id and found.why.get("topic") == "summary"):
            label = f"[{self._day(found)}]"
        elif found.role:
            label = f"[{self._day(found)}] {self._speaker(found)}:"
        elif found.user_id:
            label = f"[{self._day(found)}] {strings.about.format(name=self._speaker(found))}"
        else:
            label = strings.labels[found.memory_type or ""]
        notes = [note for reason, note in strings.notes.items() if reason in found.why]
        return _TAG.sub("‹", " ".join([label, text, *notes]))

    def _heading(self, found: Recollection) -> str:
        heading = self.material.strings.headings.get(found.section, "")
        return _TAG.sub("‹", heading.format(name=self._speaker(found)))

    def _day(self, found: Recollection) -> str:
        material = self.material
        return material.strings.short(found.at.astimezone(material.zone).date(), material.today)

    def _speaker(self, said: Recollection) -> str:
        material = self.material
        if said.role == Role.CHARACTER:
            return material.strings.you
        name = _one_line(said.user_name or material.names.get(said.user_id or "", ""))
        return name or (said.user_id if material.is_group else "") or material.strings.user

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
        lines = []
        for section in Section:
            if entries := [entry for entry in in_time if entry[0].section == section]:
                lines += [self._heading(entries[0][0]), *(line for _, line, _ in entries)]
        return self.frame.format("\n".join(filter(None, lines))) if lines else ""

    def _items(self) -> list[Item]:
        best_first = [
            *self.pinned.values(),
            *sorted(self.recalled.values(), key=lambda entry: -entry[0].score),
        ]
        return [
            Item(r.kind, r.id, r.conversation_id, r.text, r.score, cost, dict(r.why), r.section)
            for r, _, cost in best_first
        ]


def _speaker_of(said: Recollection) -> _Speaker:
    return said.role, said.user_id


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
