from collections.abc import Mapping
from dataclasses import dataclass, field

from memory.language.terms import terms

_MOST_TERMS = 256


@dataclass(frozen=True)
class Query:
    """A question as the ranking engine sees it."""

    terms: Mapping[str, float] = field(default_factory=dict)


def understand(text: str) -> Query:
    # A long message ends with what it is asking about.
    return Query(dict.fromkeys(list(dict.fromkeys(reversed(terms(text))))[:_MOST_TERMS], 1.0))
