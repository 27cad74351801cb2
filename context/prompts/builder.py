"""Gathers the messages and memories for one turn's prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import takewhile

from django.utils import timezone

from context.conversations.meta import Meta, latest_user_message, meta_of, present_meta
from context.conversations.models import Conversation, Message, Role
from context.prompts.packer import CLOSE_MESSAGES, Context, Material, pack
from context.prompts.prompt_strings import PromptStrings, strings_for
from context.prompts.summary import rolling_summary
from context.recall.recollections import Recollection, recollect, scored
from context.recall.retriever import Retriever, speaker_in
from memory.core import metrics
from memory.core.access.models import Right
from memory.core.access.rights import Access
from memory.core.db.prepared import PreparedIn
from memory.language.macros import expand
from memory.language.terms import terms, word_count
from memory.language.tokens import count_tokens
from memory.memories.models import Evidence, Memory
from memory.memories.search import RELEVANT
from memory.memories.services import count_access
from memory.redaction.rules import redactor
from memory.search.models import Kind
from memory.search.ranking import Hit

_MOST_RECENT = 400
_MOST_RECALLED = 60
_MOST_IN_A_BURST = 5
_evidence_in = PreparedIn(
    lambda ids: Evidence.objects.filter(document__in=ids).values_list(
        "document", "wording", "memory__document", "memory__status", "memory__deleted", "memory__curated"
    )
)


@dataclass(frozen=True)
class Options:
    max_tokens: int = 2000
    alternate_roles: bool = False
    # Whether the memories in it count as recalled.
    counted: bool = True


@metrics.timed(metrics.CONTEXT_SECONDS, "chat")
def context_for_message(access: Access, message: Message, meta: Meta | None, options: Options) -> Context:
    access.require(Right.READ)
    assert message.author
    turn = _Turn(
        Retriever(message.conversation, message.author_id, message.document.scene_id), options, message.pk
    )
    return turn.build(message.author.ref, meta, message.sent_at)


@metrics.timed(metrics.CONTEXT_SECONDS, "chat")
def context_for_now(
    access: Access, conversation: Conversation, user_id: str | None, options: Options
) -> tuple[Context, Meta | None]:
    access.require(Right.READ)
    now = timezone.now()
    meta = told = present_meta(conversation, latest_user_message(conversation), now)
    turn = _Turn(Retriever(conversation, speaker_in(conversation, user_id), conversation.scene_id), options)
    if (
        meta
        and (burst := turn.unanswered(user_id))
        and (now - burst[0].at).total_seconds() < turn.sitting_gap
    ):
        # The character is about to answer these, so the gap that matters is the one before them.
        told = meta_of(conversation.messages.get(pk=burst[-1].document_id))
    return turn.build(user_id, told and replace(told, now=now), now), meta


class _Turn:
    def __init__(self, retriever: Retriever, options: Options, latest_id: int = 0) -> None:
        self.retriever, self.options = retriever, options
        self.sitting_gap = retriever.conversation.character.sitting_gap_seconds
        retriever.set_aside(latest_id)
        ids = [latest_id, *retriever.recent(min(_MOST_RECENT, CLOSE_MESSAGES + options.max_tokens // 25))]
        self.found = recollect(ids)
        self.said = [self.found[pk] for pk in ids if pk in self.found]  # newest first

    def unanswered(self, user_id: str | None) -> list[Recollection]:
        """What this user, or the last to speak, has said in a row since the character did. Newest first."""
        since = list(takewhile(lambda said: said.role == Role.USER, self.said))
        theirs = [said for said in since if said.user_id == (user_id or since[0].user_id)][:_MOST_IN_A_BURST]
        return [
            said for said in theirs if (theirs[0].at - said.at).total_seconds() < min(self.sitting_gap, 120)
        ]

    def build(self, user_id: str | None, meta: Meta | None, now: datetime) -> Context:
        conversation, character = self.retriever.conversation, self.retriever.conversation.character
        from_users = [said for said in self.said if said.role == Role.USER]
        theirs = [said for said in from_users if user_id in (None, said.user_id)]
        pinned, recalled = self._remember(self.unanswered(user_id) or theirs[:1], now)
        latest = self.said[0] if self.said and self.said[0].role == Role.USER else None
        wording = strings_for(*[said.text for said in from_users[:5]] or [character.persona])
        own_wording = strings_for(character.persona or character.name)
        user = " ".join(theirs[0].user_name.split())[:64] if theirs else ""
        fill = partial(expand, character=str(character), user=user or wording.user)
        # Only what an author wrote has macros: a user's own "{{char}}" stays as it was typed.
        pinned, recalled = (
            [found if found.role else replace(found, text=fill(found.text)) for found in memories]
            for memories in (pinned, recalled)
        )
        material = Material(
            wording=wording,
            zone=conversation.zone,
            is_group=conversation.is_group,
            names={
                s.user_id: s.user_name
                for s in (*recalled, *reversed(from_users))
                if s.user_id and s.user_name
            },
            persona="\n".join(
                filter(
                    None,
                    [
                        character.name and own_wording.identity.format(name=character.name),
                        fill(character.persona),
                    ],
                )
            ),
            situation=self._situation(wording, meta, from_users),
            latest=latest,
            recent=self.said[bool(latest) :],
            pinned=pinned,
            recalled=recalled,
            summary=rolling_summary(
                self.retriever, [said.document_id for said in self.said], self.options.max_tokens // 8
            ),
        )
        context = pack(
            material.through(redactor(character.workspace_id)),
            self.options.max_tokens,
            count_tokens,
            self.options.alternate_roles,
        )
        metrics.BUDGET_USED.labels("chat").observe(context.token_count / self.options.max_tokens)
        shown = {item.id for item in context.items if item.kind == "memory" and self.options.counted}
        count_access(
            [
                found.document_id
                for found in (*pinned, *recalled)
                if found.kind == "memory" and found.id in shown
            ]
        )
        return context

    def _remember(
        self, asked: Sequence[Recollection], now: datetime
    ) -> tuple[list[Recollection], list[Recollection]]:
        retriever = self.retriever
        pinned = retriever.pinned(self.options.max_tokens // 8)
        hits = retriever.triggered([said.text for said in self.said[:50]], _MOST_RECALLED)
        if asked:
            retriever.set_aside(asked[0].document_id)
            close = [
                s
                for s in self.said
                if 0 <= (asked[0].at - s.at).total_seconds() < self.sitting_gap and s != asked[0]
            ]
            hits += self._relevant(asked[0].text, now, [said.text[:400] for said in close[:2]])
            # The last message of a burst may be only a nudge, and the question before it.
            if len(asked) > 1 and word_count(terms(asked[0].text)) < 2:
                hits += self._relevant(" ".join(said.text for said in reversed(asked[1:])), now, [])
        self.found |= recollect(
            [hit.document_id for hit in (*pinned, *hits) if hit.document_id not in self.found]
        )
        return scored(pinned, self.found), scored(self._without_echoes(hits, pinned), self.found)

    def _relevant(self, text: str, now: datetime, earlier: list[str]) -> list[Hit]:
        retriever, most = self.retriever, min(_MOST_RECALLED, 8 + self.options.max_tokens // 150)
        ranking = retriever.rank(text, now, earlier)
        is_lore = retriever.has_triggers & (retriever.columns.kind != Kind.RELATIONSHIP_MEMORY)
        # Memories are chosen apart, so that a run of similar messages cannot crowd them out.
        hits = ranking.best(~retriever.is_message & ~is_lore, most // 2, RELEVANT) + ranking.best(
            retriever.is_message, most, RELEVANT
        )
        return sorted(hits, key=lambda hit: -hit.score - 0.2 * (hit.kind != Kind.MESSAGE))

    def _without_echoes(self, hits: list[Hit], pinned: list[Hit]) -> list[Hit]:
        """A message that says no more than a memory does is left out: as a repeat, or as outdated."""
        chosen, echoes = {hit.document_id for hit in (*pinned, *hits)}, set()
        messages = [
            hit.document_id for hit in hits if hit.kind == Kind.MESSAGE and hit.document_id in self.found
        ]
        for message, wording, memory, status, deleted, curated in _evidence_in(messages):
            is_overruled = deleted or curated or status != Memory.Status.ACTIVE
            more = word_count(set(terms(self.found[message].text)) - set(terms(wording)))
            if (is_overruled and more <= 2) or (memory in chosen and not more):
                echoes.add(message)
        return [hit for hit in hits if hit.document_id not in echoes]

    def _situation(
        self, wording: PromptStrings, meta: Meta | None, from_users: list[Recollection]
    ) -> list[str]:
        lines = []
        if self.retriever.conversation.is_group:
            lines.append(wording.group)
        elif from_users and (name := " ".join(from_users[0].user_name.split())):
            lines.append(wording.direct.format(name=f'"{name}"'))
        last_reply = next((said for said in self.said if said.role == Role.CHARACTER), None)
        if last_reply and last_reply.interrupted:
            lines.append(wording.interrupted)
        if meta:
            lines.append(wording.time(meta))
        return lines
