"""A story in so many tokens. Its sources are only read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from context.compression.budget import Budget, shorten
from context.compression.keywords import recurring_words
from context.compression.summaries import Source, compress
from context.novels.book import CachedChapter
from context.novels.story import Entity, Story
from context.novels.tools.descriptions import describe, main_characters
from memory.language.sentences import sentences
from memory.language.tokens import count_tokens

# How many of the latest chapters each kind of memory covers.
CHAPTERS = {"short_term": 1, "mid_term": 10, "long_term": 10**9}
_PLOT = ("plot_thread", "arc", "conflict", "event")
Redact = Callable[[str], str]


def chapter_sources(story: Story, chapters: Sequence[CachedChapter], redact: Redact) -> list[Source]:
    """A chapter matters more for an author's summary, for bringing in people who stay, and for being recent."""
    lasting = {entity.name: entity.uses for entity in story.recognised[:60]}
    lasting |= {name: 30 for entity in story.listed for name in entity.names}
    weight = [
        sum(min(lasting.pop(name, 0), 30) for name in cached.chapter.digest["names"].keys() & lasting.keys())
        for cached in chapters
    ]
    sources = []
    for place, cached in enumerate(chapters):
        chapter, authored = cached.chapter, [*sentences(cached.chapter.summary), *cached.chapter.key_events]
        # A classic's heading tells its chapter better than any sentence of it.
        tells = len(chapter.title) > 15 and not chapter.title.isascii() and not authored
        chosen = list(enumerate(authored)) or [*[(-1, f"{chapter.title}。")] * tells, *cached.sentences]
        # Every second, fourth and eighth a little more, so that a small budget spreads over the book.
        spread = 0.03 * min((place & -place).bit_length() if place else 4, 4)
        importance = (
            0.62
            + 0.1 * bool(authored)
            + min(weight[place] / 1500, 0.08)
            + spread
            + 0.3 / (len(chapters) - place)
        )
        label = "" if tells else redact(f"{chapter.title or chapter.ref}: ")
        sources.append(
            Source(chapter.ref, round(min(importance, 1), 3), [(at, redact(s)) for at, s in chosen], label)
        )
    return sources


def compress_story(
    story: Story, kind: str, target: int, options: Mapping[str, Any], redact: Redact
) -> dict[str, Any]:
    chapters = story.chapters[-CHAPTERS[kind] :]
    others = list(_element_sources(story, kind, chapters, redact))
    everything = [*others, *(("plot", source) for source in chapter_sources(story, chapters, redact))]
    preserved = {"character"} if options["preserve_characters"] else set()
    preserved |= {"plot"} if options["preserve_plot_points"] else set()
    budget, kept = Budget(target - target // 12, count_tokens), []
    first = [(label, source) for label, source in others if label in preserved]
    rest = [
        entry
        for entry in everything
        if entry not in first and entry[1].importance >= options["min_importance"]
    ]
    # What is to be preserved goes first, but leaves room for the story itself.
    for group, reserve in ((first, budget.left // 3 if rest else 0), (rest, 0)):
        labels = {id(source): label for label, source in group}
        budget.give_back(-reserve)
        kept += [(labels[id(summary.source)], summary) for summary in compress([s for _, s in group], budget)]
        budget.give_back(reserve)
    budget.give_back(target // 12)
    summaries = [
        {
            "type": label,
            "content": s.source.label + s.text,
            "importance": s.source.importance,
            "source_ids": s.source_ids,
        }
        for label, s in kept
    ]
    keywords = [
        word
        for word in _keywords(story, chapters, " ".join(s.text for _, s in kept), redact)
        if budget.take(word["text"])
    ]
    original = sum(
        cached.tokens + count_tokens(" ".join([cached.chapter.summary, *cached.chapter.key_events]).strip())
        for cached in chapters
    )
    original += sum(count_tokens(" ".join(text for _, text in source.sentences)) for _, source in others)
    size = sum(count_tokens(str(s["content"])) for s in summaries) + sum(
        count_tokens(word["text"]) for word in keywords
    )
    covered = sum(summary.source.importance for _, summary in kept)
    return {
        "compressed_memory": {"summaries": summaries, "keywords": keywords},
        "compression_stats": {
            "original_size": original,
            "compressed_size": size,
            "compression_ratio": round(size / original, 4) if original else 1.0,
            "preserved_importance": round(
                covered / (sum(source.importance for _, source in everything) or 1), 4
            ),
        },
    }


def _element_sources(
    story: Story, kind: str, chapters: Sequence[CachedChapter], redact: Redact
) -> Iterator[tuple[str, Source]]:
    def source(ref: str, importance: float, text: str) -> Source:
        # The first sentence is never too long to be kept.
        parts = [shorten(sentence, 120, count_tokens) for sentence in sentences(redact(text))]
        return Source(ref, importance, list(enumerate(parts)))

    if kind == "long_term" and (plot := " ".join([story.novel.main_plot, *story.novel.sub_plots]).strip()):
        yield "plot", source(story.novel.ref, 1.0, plot)
    for entity in dict.fromkeys([*story.listed, *main_characters(story)]):
        if kind == "long_term" or entity.type in _PLOT or entity.count_in(chapters):
            label = (
                "character" if entity.type == "character" else "plot" if entity.type in _PLOT else entity.type
            )
            yield (
                label,
                source(
                    entity.id,
                    entity.element.importance if entity.element else 0.8,
                    describe(story, entity)[1],
                ),
            )


def _keywords(
    story: Story, chapters: Sequence[CachedChapter], summary: str, redact: Redact
) -> list[dict[str, Any]]:
    """Names and recurring words of the summary, each with how often the chapters use it."""
    found = {entity.name: entity for entity in list(story.named_in(summary))[:20]}
    words = [
        word
        for word, _ in recurring_words(summary).most_common(30)
        if not any(word in name or name in word for name in found)
    ]
    entities = [*found.values(), *(Entity("phrase", (word,)) for word in words[:8])]
    counts = {entity: entity.count_in(chapters) for entity in entities}
    most = max(counts.values(), default=0) or 1
    return [
        {"text": redact(e.name), "type": e.type, "importance": round((n / most) ** 0.25, 2), "frequency": n}
        for e, n in sorted(counts.items(), key=lambda item: (item[0].type == "phrase", -item[1]))
        if n
    ]
