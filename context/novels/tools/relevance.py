"""How much one text has to do with another, in four parts, and why."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import regex
from django.conf import settings

from context.novels.story import Entity, Story
from memory.embeddings.backend import get_backend
from memory.embeddings.embedder import likeness
from memory.language.scripts import is_chinese, takes_chinese_wording
from memory.language.terms import terms
from memory.language.vocabulary import STOP_CHARACTERS
from memory.search.keywords import Keywords
from memory.search.timeline import Timeline

Content = Mapping[str, Any]
# What a part is worth when the request says nothing about it.
_UNKNOWN = 0.5
# Verbs that any two scenes share.
_LIGHT = frozenset(terms("go come walk look see say get make take know think turn"))
_LIGHT_CHARACTERS = frozenset("走进来去看说到出有想")
_SHARING = {"character": 0.6, "location": 0.7}
_WORDS = {
    False: (
        "Both name {}.",
        "They share the words {}.",
        "They are close in meaning.",
        "They have no names or words in common.",
        "It is from the same chapter.",
        "It is {} chapters away.",
        ", ",
    ),
    True: (
        "都提到了{}。",
        "共有词语：{}。",
        "两者语义相近。",
        "没有共同的名称或词语。",
        "出自同一章。",
        "相隔 {} 章。",
        "、",
    ),
}


def nearness(chapters_away: Any) -> Any:
    return 1 / (1 + np.abs(chapters_away) / 8)


def score_candidates(story: Story, current: Content, candidates: Sequence[Content]) -> list[dict[str, Any]]:
    contents = [current, *candidates]
    words = [
        {t for t in terms(content["text"]) if t not in _LIGHT and t[0] not in _LIGHT_CHARACTERS}
        for content in contents
    ]
    # How rare a word is in this novel says how much sharing it means.
    timeline = Timeline(story.corpus.columns, story.places >= 0, np.inf)
    rarity = Keywords(story.corpus, timeline, dict.fromkeys(set().union(*words), 1.0), {}).rarity()
    norms = [math.sqrt(sum(rarity[term] for term in found)) or 1.0 for found in words]
    everyone = list(story.named_in("\n".join(content["text"] for content in contents)))
    named = [story.named_in(content["text"], everyone) for content in contents]
    alike, scores = _alike(story, [content["text"] for content in contents]), []
    for n, candidate in enumerate(candidates, 1):
        shared, both = words[0] & words[n], [entity for entity in named[0] if entity in named[n]]
        # Two texts on one subject share few words, so the cosine is stretched.
        text = min(1.0, 1.9 * math.pow(sum(rarity[term] for term in shared) / (norms[0] * norms[n]), 0.6))
        away, structural = _position(story, current.get("metadata", {}), candidate.get("metadata", {}))
        by_names = 1 - math.prod(1 - _SHARING.get(entity.type, 0.65) for entity in both)
        parts = {
            "text": text,
            # With no model, shared words are all that is known of meaning.
            "semantic": 1 - (1 - by_names) * (1 - (text if alike is None else alike[n])),
            "temporal": _UNKNOWN if away is None else float(nearness(away)),
            "structural": structural,
        }
        names = ("text_similarity", "semantic_similarity", "temporal_relevance", "structural_relevance")
        is_close = alike is not None and alike[n] > 0.4
        scores.append(
            {
                "content_id": candidate["id"],
                "relevance_score": round(
                    sum(settings.HUMANLIKE_RELEVANCE_WEIGHTS[name] * parts[name] for name in parts), 4
                ),
                "score_breakdown": {
                    name: round(part, 4) for name, part in zip(names, parts.values(), strict=True)
                },
                "explanation": _explain(
                    current["text"], both, sorted(shared, key=lambda t: (-rarity[t], t)), is_close, away
                ),
            }
        )
    return scores


def _alike(story: Story, texts: list[str]) -> list[float] | None:
    """Of each text to the first, from 0 to 1."""
    backend = get_backend(max(texts, key=is_chinese))
    if not (embedder := backend.embedder) or not all(map(embedder.reads, texts)):
        return None
    if (
        vectors := backend.embed([backend.outgoing(text, story.novel.workspace_id) for text in texts])
    ) is None:
        return None
    return list(likeness(vectors @ vectors[0], embedder.floor(texts[0])).tolist())


def _position(story: Story, here: Content, there: Content) -> tuple[int | None, float]:
    """How many chapters apart they are, and how near within the book's structure."""
    first, second = (story.book.place_of.get(metadata.get("chapter_id", "")) for metadata in (here, there))
    if first is None or second is None:
        return None, _UNKNOWN
    if first != second:
        return abs(first - second), 0.6 if abs(first - second) == 1 else 0.3
    apart = abs(here["position"] - there["position"]) if "position" in here and "position" in there else 2000
    return 0, 0.7 + 0.3 / (1 + apart / 2000)


def _explain(
    text: str, both: Sequence[Entity], shared: Sequence[str], is_close: bool, away: int | None
) -> str:
    chinese = takes_chinese_wording(text)
    name_both, share, close, nothing, same, apart, comma = _WORDS[chinese]
    spelt = {found[0]: word for word in regex.findall(r"\p{Latin}+", text) if (found := terms(word))}
    names = [name for entity in both for name in entity.names]
    words = [
        spelt.get(t, t) for t in shared if len(t) > 1 or not any(t in other for other in shared if other != t)
    ]
    words = [
        word for word in words if not any(word in name for name in names) and not STOP_CHARACTERS & set(word)
    ][:5]
    said = [name_both.format(comma.join(entity.name for entity in both[:5]))] if both else []
    said += [share.format(comma.join(words))] * bool(words) + [close] * is_close
    where = [] if away is None else [apart.format(away) if away else same]
    return ("" if chinese else " ").join((said or [nothing]) + where)
