from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from context.compression.summaries import join
from context.novels.book import CachedChapter
from context.novels.indexing import word_count
from context.novels.story import Entity, Story
from context.novels.tools.passages import best_places, rank_passages
from memory.core.api.fields import rfc3339
from memory.core.errors import Problem, Reason
from memory.search.ranking import Mask

Json = dict[str, Any]


def search(story: Story, query: Mapping[str, Any], options: Mapping[str, Any]) -> Json:
    wanted = [_entity(story, asked["text"].strip()) for asked in query.get("entities", ())]
    within = _within(story, query)
    if query.get("text") or wanted:
        ranking = rank_passages(story, query.get("text", ""), wanted, within)
        places = best_places(ranking, ranking.scores, options["min_relevance"])
        rows, page = ranking.timeline.rows, places[options["offset"] :][: options["limit"]]
        total, found = (
            len(places),
            [(int(rows[place]), (hit := ranking.hit(place)).score, hit.why) for place in page],
        )
    else:
        rows = np.flatnonzero(within & (story.places >= 0))
        rows = rows[np.lexsort((story.corpus.columns.at[rows], story.places[rows]))]
        total, found = (
            len(rows),
            [(row, 1.0, {}) for row in rows[options["offset"] :][: options["limit"]].tolist()],
        )
    spans = [story.passage(row) for row, _, _ in found]
    among = list(story.named_in("\n".join(cached.text[start:end] for cached, start, end in spans)))
    return {
        "results": [_result(story, among, *entry, options["include_summaries"]) for entry in found],
        "total": total,
    }


def summary_of(cached: CachedChapter, sentences: int = 3) -> str:
    """The author's, or else the chapter's own main sentences."""
    return cached.chapter.summary or join([sentence for _, sentence in sorted(cached.sentences[:sentences])])


def _entity(story: Story, name: str) -> Entity:
    listed = (
        entity for entity in story.listed if name.casefold() in (known.casefold() for known in entity.names)
    )
    return next(listed, None) or Entity(
        "name", (name.title() if name.islower() and not any(story.appearances([name])) else name,)
    )


def _within(story: Story, query: Mapping[str, Any]) -> Mask:
    times, span, filters = (
        query.get("time_range", {}),
        query.get("structure", {}),
        dict(query.get("filters", {})),
    )
    for name in ("from_chapter_id", "to_chapter_id"):
        if name in span and span[name] not in story.book.place_of:
            raise Problem.at(
                f"query.structure.{name}", f"There is no chapter '{span[name]}'.", Reason.NOT_FOUND
            )
    first = story.book.place_of.get(span.get("from_chapter_id"), span.get("start_chapter", 1) - 1)
    last = story.book.place_of.get(
        span.get("to_chapter_id"), span.get("end_chapter", len(story.chapters)) - 1
    )
    entity = filters.pop("entity", None)

    def passes(place: int, cached: CachedChapter) -> bool:
        at: datetime = cached.chapter.written_at
        labelled = all(
            getattr(cached.chapter, "ref" if name == "chapter_id" else name) == value
            for name, value in filters.items()
        )
        return first <= place <= last and times.get("start", at) <= at <= times.get("end", at) and labelled

    within: Mask = np.array([*(passes(*entry) for entry in enumerate(story.chapters)), False])[story.places]
    if entity:
        within &= np.isin(np.arange(len(within)), story.rows_naming(_entity(story, entity.strip()).names))
    return within


def _result(story: Story, among: list[Entity], row: int, score: float, why: Json, with_summary: bool) -> Json:
    cached, start, end = story.passage(row)
    chapter, content = cached.chapter, cached.text[start:end]
    entities = [
        {
            "text": e.name,
            "type": e.type,
            "confidence": 1.0 if e.element else round(min(0.9, 0.5 + e.uses / 50), 2),
        }
        for e in story.named_in(content, among)
    ]
    metadata = {
        "chapter_id": chapter.ref,
        "chapter_number": int(story.places[row]) + 1,
        "position": start,
        "word_count": word_count(content),
        "created_at": rfc3339(chapter.written_at),
    }
    result = {"id": f"{chapter.ref}:{start}", "type": "chapter", "title": chapter.title, "content": content}
    result |= {"summary": summary_of(cached)} if with_summary else {}
    return result | {"relevance_score": score, "entities": entities, "metadata": metadata, "why": why}
