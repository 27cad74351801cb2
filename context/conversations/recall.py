"""What a character can bring to mind in one conversation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from context.conversations.models import Conversation
from context.conversations.opening import check_user
from memory.access.models import Right
from memory.access.rights import Access
from memory.characters.models import Person
from memory.database import batches
from memory.search.corpus import open_corpus
from memory.search.models import Document, Kind
from memory.search.query import understand
from memory.search.ranking import Hit, Ranking, rank
from memory.search.visibility import Viewpoint, visible

KINDS = ("memory", "message")


@dataclass
class Recollection:
    document_id: int
    kind: str
    id: str
    text: str
    at: datetime
    conversation_id: str | None = None
    role: str | None = None
    user_id: str | None = None
    user_name: str = ""
    interrupted: bool = False
    score: float = 0.0
    why: dict[str, Any] = field(default_factory=dict)


class Mind:
    """Everything that the character knows here, read once for a turn."""

    def __init__(self, conversation: Conversation, speaker_id: int | None, scene_id: int | None) -> None:
        self.conversation = conversation
        self.viewpoint = Viewpoint(
            conversation.character_id, speaker_id or 0, conversation.group, scene_id or 0
        )
        self.corpus = open_corpus(self.viewpoint.scopes)
        self.columns = self.corpus.columns
        self.known = visible(self.columns, self.viewpoint)

    def set_aside(self, document_id: int) -> None:
        """The message being answered is no answer to itself."""
        self.known = self.known & (self.columns.id != document_id)

    def recent(self, limit: int) -> list[int]:
        """The documents of this conversation's last messages, newest first."""
        columns = self.columns
        rows = np.flatnonzero(
            self.known & (columns.thread == self.conversation.pk) & (columns.kind == Kind.MESSAGE)
        )
        return [
            int(pk) for pk in columns.id[rows[np.lexsort((columns.id[rows], columns.at[rows]))[::-1][:limit]]]
        ]

    def rank(self, text: str) -> Ranking:
        return rank(
            self.corpus, self.known, understand(text), self.conversation.character.sitting_gap_seconds
        )


def speaker_in(access: Access, conversation: Conversation, user_id: str | None) -> int | None:
    check_user(conversation, user_id)
    if conversation.person_id or user_id is None:
        return conversation.person_id
    return (
        Person.objects.filter(workspace_id=access.workspace_id, ref=user_id)
        .values_list("pk", flat=True)
        .first()
    )


def recall(
    access: Access,
    conversation: Conversation,
    query: str,
    *,
    user_id: str | None = None,
    limit: int = 10,
    kinds: Iterable[str] = KINDS,
    min_score: float = 0,
) -> list[Recollection]:
    access.require(Right.READ)
    mind = Mind(conversation, speaker_in(access, conversation, user_id), conversation.scene_id)
    is_message = mind.columns.kind == Kind.MESSAGE
    wanted = np.where(is_message, "message" in kinds, "memory" in kinds)
    hits = mind.rank(query).best(mind.known & wanted, limit, min_score)
    return scored(hits, recollect([hit.document_id for hit in hits]))


def recollect(document_ids: Sequence[int]) -> dict[int, Recollection]:
    """A document that was deleted since it was ranked is left out."""
    found = {}
    for batch in batches(document_ids):
        for pk, text, at, ref, conversation, role, user_id, name, interrupted in Document.objects.filter(
            pk__in=batch
        ).values_list(
            "pk",
            "text",
            "at",
            "message__ref",
            "message__conversation__ref",
            "message__role",
            "message__author__ref",
            "message__author_name",
            "message__interrupted",
        ):
            moment = datetime.fromtimestamp(at, UTC)
            found[pk] = Recollection(
                pk, "message", ref, text, moment, conversation, role, user_id, name, interrupted
            )
    return found


def scored(hits: Iterable[Hit], found: dict[int, Recollection]) -> list[Recollection]:
    results = []
    for hit in hits:
        if recollection := found.get(hit.document_id):
            recollection.score, recollection.why = hit.score, hit.why
            results.append(recollection)
    return results
