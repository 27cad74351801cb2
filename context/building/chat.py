"""Gathers what a character should have in mind for one turn."""

from dataclasses import dataclass

from django.utils import timezone

from context.building.prompt import CLOSE_MESSAGES, Context, Material, pack
from context.building.wording import Wording, wording_for
from context.conversations.meta import Meta, latest_user_message, present_meta
from context.conversations.models import Conversation, Message, Role
from context.conversations.recall import Mind, Recollection, recollect, scored, speaker_in
from memory.access.models import Right
from memory.access.rights import Access
from memory.language.tokens import count_tokens

_MIN_SCORE = 0.3
_MOST_RECENT = 400
_MOST_RECALLED = 60


@dataclass(frozen=True)
class Options:
    max_tokens: int = 2000
    alternate_roles: bool = False


def context_for_message(access: Access, message: Message, meta: Meta | None, options: Options) -> Context:
    access.require(Right.READ)
    mind = Mind(message.conversation, message.author_id, message.document.scene_id)
    mind.set_aside(message.pk)
    return _build(mind, message.pk, meta, options)


def context_for_now(
    access: Access, conversation: Conversation, user_id: str | None, options: Options
) -> tuple[Context, Meta | None]:
    access.require(Right.READ)
    meta = present_meta(conversation, latest_user_message(conversation), timezone.now())
    mind = Mind(conversation, speaker_in(access, conversation, user_id), conversation.scene_id)
    return _build(mind, None, meta, options), meta


def _build(mind: Mind, latest_id: int | None, meta: Meta | None, options: Options) -> Context:
    recent_ids = mind.recent(min(_MOST_RECENT, CLOSE_MESSAGES + options.max_tokens // 25))
    found = recollect([*recent_ids, latest_id or 0])
    recent = [found[pk] for pk in recent_ids if pk in found]
    latest = found.get(latest_id or 0)
    if latest is None and recent and recent[0].role == Role.USER:
        latest = recent.pop(0)
        mind.set_aside(latest.document_id)
    from_users = [said for said in (latest, *recent) if said and said.role == Role.USER]

    ranking = mind.rank(from_users[0].text if from_users else "")
    hits = ranking.best(mind.known, min(_MOST_RECALLED, 8 + options.max_tokens // 150), _MIN_SCORE)
    found |= recollect([hit.document_id for hit in hits if hit.document_id not in found])

    conversation, character = mind.conversation, mind.conversation.character
    wording = wording_for(*[said.text for said in from_users[:5]] or [character.persona])
    identity = wording_for(character.persona or character.name).identity.format(name=character.name)
    material = Material(
        wording=wording,
        zone=conversation.zone,
        is_group=conversation.is_group,
        persona="\n".join(filter(None, [character.name and identity, character.persona])),
        situation=_situation(conversation, wording, meta, from_users, recent),
        latest=latest,
        recent=recent,
        recalled=scored(hits, found),
    )
    return pack(material, options.max_tokens, count_tokens, options.alternate_roles)


def _situation(
    conversation: Conversation,
    wording: Wording,
    meta: Meta | None,
    from_users: list[Recollection],
    recent: list[Recollection],
) -> list[str]:
    lines = []
    if conversation.is_group:
        lines.append(wording.group)
    elif from_users and (name := " ".join(from_users[0].user_name.split())):
        lines.append(wording.direct.format(name=f'"{name}"'))
    last_reply = next((said for said in recent if said.role == Role.CHARACTER), None)
    if last_reply and last_reply.interrupted:
        lines.append(wording.interrupted)
    if meta:
        lines.append(wording.time(meta))
    return lines
