"""What reading a message starts from, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from context.conversations.models import Message
from context.extraction.forget_requests import Request
from context.extraction.statements import (
    Statement,
)
from memory.memories.facts import Fact
from memory.search.models import Topic

# Under this, a message is no more worth recalling than any other.
NOTABLE = 0.3


@dataclass(frozen=True)
class Surroundings:
    """The messages around one, between the same two speakers in the same scene."""

    before: Sequence[Message] = ()  # newest first
    after: Message | None = None
    # Those before it that the character was asked to forget.
    hidden: Sequence[Message] = ()


@dataclass(frozen=True)
class Finding:
    fact: Fact
    # The other messages that its wording draws on.
    draws_on: Sequence[Message] = ()


@dataclass
class Reading:
    findings: list[Finding] = field(default_factory=list)
    # The most notable part that became no memory.
    gist: Statement | None = None
    salience: float = 0
    topic: Topic = Topic.OTHER
    forget: Request | None = None
