"""Obeys "forget that": the messages that said it are never recalled again, and its memories are archived."""

from collections.abc import Sequence
from datetime import timedelta

import regex
from django.db.models import Q

from context.conversations.models import Conversation, Message, Role
from context.extraction.reading import Surroundings
from context.extraction.statements import FIRST_PERSON, Statement, questions
from context.extraction.storing import claims_of
from context.extraction.subjects import content_words
from memory.memories.facts import forget
from memory.memories.models import Evidence
from memory.memories.topics import SUMMARY
from memory.search.documents import save_document
from memory.search.scopes import lock_memories

# The words of the request itself, which do not name the thing.
_ASKING = content_words(
    "forget 4get erase delete wipe scrap scratch strike unhear disregard pretend hear mention read see please "
    "pls plz remember save keep store record memory mind brain seriously ever earlier bring talk part whole "
    "everything anything shouldnt nvm nevermind rather favour promise let act happen word private kindly dear sure"
)
_ASKING_IN_CHINESE = regex.compile(
    r"算了|[就你]?[当當][我你]?|什么都|[没沒]有?[说說听聽看讲講提][过過见見到]?|忘[了掉记]|[删刪][了掉除]|[别不]要?再?[记提][着住起]?"
    r"|[刚剛][才刚]?|之前|上次|那天|[跟和对]你|告诉你|[说說讲]过?的|[那这][件个句些]|事[情儿]?|话|求你|请|好不好|行不行|拜托|记忆|[把给我你的吧啊]"
)
_JUST_SAID = regex.compile(
    r"(?i)\b(?:said|say|forget|told (?:you|u)|hear|read) (?:all (?:of )?)?(?:that|this)\b(?! (?:i|my)\b)"
    r"|\bjust (?:said|told)|[刚剛]"
)
_MOST_MESSAGES, _MOST_IN_A_TELLING = 200, 4
_ONE_SITTING = timedelta(hours=12)


def obey(conversation: Conversation, message: Message, around: Surroundings, request: Statement) -> None:
    """Needs the conversation's lock."""
    lock_memories(conversation.character)
    named = content_words(_ASKING_IN_CHINESE.sub(" ", request.text)) - _ASKING
    told = _naming(message, named)
    if not told or (_JUST_SAID.search(message.text) and not set(told) & set(around.before)):
        named, told = set(), _just_told(message, around, request)
    meant = [row.pk for said in told for row in _meant(said, named)]
    for row in claims_of(message):
        is_just_before = not told and message.text.find(row.quote) < request.start
        if (
            is_just_before
            or row.quote in request.text
            or request.text in row.quote
            or _repeats(row.quote, told)
        ):
            meant.append(row.pk)
    forget_messages(conversation, message, told, meant)


def forget_messages(
    conversation: Conversation, message: Message, told: list[Message], meant: list[int]
) -> None:
    """Needs `lock_memories`. `message` is the request, and `meant` has the primary keys of evidence."""
    # The same fact may have been said more than once.
    claims = Evidence.objects.filter(memory__evidence__in=meant, part_of=None)
    told += (
        Message.objects.filter(pk__in=claims.values("document"))
        .exclude(pk=message.pk)
        .select_related("document")
    )
    secret = told or [message]
    hidden = {message, *told, *(answer for said in told for answer in _answers(said))}
    hidden |= {answer for answer in _answers(message) if _repeats(answer.text, secret)}
    for said in hidden:
        hide(said)
    telling = [said.pk for said in hidden if said.role == Role.USER or _repeats(said.text, secret)]
    drawing_on = Q(part_of__isnull=False, document__in=telling) | Q(
        memory__type=SUMMARY, document__in=[m.pk for m in hidden]
    )
    forgotten = [row.pk for row in (*claims, *Evidence.objects.filter(drawing_on))]
    forget(conversation.character, Evidence.objects.filter(pk__in=forgotten))


def hide(message: Message) -> None:
    message.document.refresh_from_db()
    message.document.active = False
    save_document(message.document)


def repeats_forgotten(message: Message, around: Surroundings) -> bool:
    """Whether a character's answer to the request names what it was asked to forget."""
    last_said = max(
        (m for m in (*around.before, *around.hidden) if m.role == Role.USER), key=lambda m: m.pk, default=None
    )
    return last_said in around.hidden and _repeats(
        message.text, [m for m in around.hidden if m.role == Role.USER]
    )


def _repeats(text: str, told: Sequence[Message]) -> bool:
    words = content_words(_ASKING_IN_CHINESE.sub(" ", text)) - _ASKING
    return any(words & content_words(said.text) for said in told)


def _meant(message: Message, named: set[str]) -> list[Evidence]:
    """A long message may hold other facts, and those stay if the request names one."""
    claims = list(claims_of(message))
    return [row for row in claims if named & content_words(row.wording)] or claims


def _naming(message: Message, named: set[str]) -> list[Message]:
    """Earlier messages, in any of this user's conversations, that have most of what the request names."""
    if not named:
        return []
    # A stem is not always the start of its word, but its first letters are. "Dad" is spelt as it was typed.
    typed = [word for word in regex.findall(r"[a-z]+", message.text.lower()) if content_words(word) & named]
    having = Q(
        *(Q(document__text__icontains=word[:4]) for word in sorted({*named, *typed})[:20]), _connector=Q.OR
    )
    said = message.document
    earlier = Message.objects.filter(
        having, document__scope=said.scope_id, document__person=said.person_id, sent_at__lte=message.sent_at
    )
    found = earlier.exclude(pk=message.pk).select_related("document").order_by("-sent_at")[:_MOST_MESSAGES]
    shared = {m: len(named & content_words(m.text)) for m in found if m.document.active}
    most = max((count for m, count in shared.items() if m.role == Role.USER), default=0)
    return [m for m, count in shared.items() if count >= most] if most >= min(len(named) / 2, 2) else []


def _just_told(message: Message, around: Surroundings, request: Statement) -> list[Message]:
    """The last thing that the user told, which may have taken several messages. None if it is in this one."""
    if any(0 <= message.text.find(row.quote) <= request.start - len(row.quote) for row in claims_of(message)):
        return []
    told: list[Message] = []
    before = [said for said in around.before if message.sent_at - said.sent_at < _ONE_SITTING]
    for said, previous in zip(before, [*before[1:], None], strict=False):
        if said.role != Role.USER:
            continue
        told.append(said)
        size, has_subject = len(content_words(said.text)), FIRST_PERSON.search(said.text)
        is_answer = (
            previous and previous.role == Role.CHARACTER and questions(previous.text) and not has_subject
        )
        stands_alone = size >= 6 or (
            not is_answer and ((size >= 2 and has_subject) or claims_of(said).exists())
        )
        if stands_alone or len(told) == _MOST_IN_A_TELLING:
            break
    return told


def _answers(said: Message) -> list[Message]:
    """The character's answer to a message, which is about the thing even if it has none of its words."""
    following = Message.objects.filter(
        conversation=said.conversation_id, role__in=Role.values, sent_at__gte=said.sent_at, pk__gt=said.pk
    )
    answers: list[Message] = []
    for message in following.select_related("document").order_by("sent_at", "pk")[:12]:
        if message.role == Role.USER and answers:
            break
        if message.role == Role.CHARACTER and message.document.person_id == said.document.person_id:
            answers.append(message)
    return answers
