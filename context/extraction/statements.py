"""Cuts a message into the statements that its writer stands by. Each is short enough to hold about one fact."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import regex

from memory.language.sentences import sentences

FIRST_PERSON = regex.compile(r"(?i)\b(?:i|i'?m|i'?ve|my|we|our|call me)\b|[我俺]")
# In words.
_LONGEST, _LONGEST_PHRASE, _SHORTEST, _LONGEST_FRAGMENTS = 34, 16, 4, 16
# A message with more is read at its start and its end.
_MOST_STATEMENTS = 60
# Someone else's words, code, and role-play actions. What is quoted inside a clause, such as a title, stays.
_NOT_SAID = regex.compile(
    r"```.*?(?:```|$)|(?m:^[ \t]*>[^\n]*)|\*[^*\n]{1,300}\*|\[[^\]\n]{1,300}\]"
    r"""|["“「](?=[^"”」]{0,300}?(?:\b(?:I|i|[Ii]'?m|[Mm]y|[Ww]e)\b|我))[^"”」]{1,300}["”」]""",
    regex.DOTALL,
)
TAKEN_BACK = regex.compile(
    r"(?i)\W*(?:(?:lol|haha|nah|no|哈+)\W*)*"
    r"(?:(?:just |only |I'?m |I was )*(?:kidding|joking)\b|jk\b|not really\W*$|我?(?:开玩笑|骗你|逗你)|才怪)"
)
_JOKING = regex.compile(
    r"(?i)(?:\b(?:jk|just kidding)|\s/s|狗头|\bdoge|\bbushi|才怪)\W*$|^\W*(?:对对对|是是是).{0,30}[行好]了吧"
)
_STICKER = regex.compile(r"\s*\[\w{1,8}\]")
_QUESTION = regex.compile(r"(?r)(?:[?？][^\p{L}\p{N}?？]{0,20}|吗\W{0,20})$")
_BEFORE_A_QUESTION = regex.compile(
    r"(?i)^(?!\W*(?:do|did|does|am|is|are|would|should|could|can|will|what|where|who|why|how|have)\b).*(?=[,，])"
)
_ASKS_TOO = regex.compile(r"高寿|多大|几岁|什么|哪|吗|呢")
_SUPPOSED = regex.compile(
    r"(?i)^\W*(?:(?:and|but|so|like|ok|honestly)\W+)*"
    r"(?:(?:what )?if|imagine|suppose|let'?s (?:say|pretend)|i wish)\b|^\W*我?(?:如果|要是|假如|假设|万一)"
)
# "She said I'm late" is not cut before the "I".
_NOT_REPORTED = (
    r"(?<!\b(?:said|says|goes|like|wrote|asked|thought|thinks|told \w+|if|that)\W{0,3}|[说问][：:，,]?\s?)"
)
# Where a new statement surely starts.
_STRONG_BREAK = regex.compile(
    rf"(?i){_NOT_REPORTED}(?:;\s(?!it\b)|[；]|(?<!\bmy \w+),?\s(?=(?:and|but)\s+(?:now\s+)?(?:i|i'?m|i'?ve|my|we)\b)"
    r"|\s(?=(?:oh and|anyways?|and also)\s)|[，,\s](?=我|俺)|(?<=\p{Han})[，,\s]?(?=对了|另外|还有就是))"
)
# Where one may, in order of preference. Dictation has only the later kinds.
_WEAK_BREAKS = [
    regex.compile(rf"(?i){_NOT_REPORTED}(?:{pattern})")
    for pattern in (
        r"[.!]\s+|[。！]|\s[-–—]+\s|—|[,:]\s+(?=(?:and|but|so|though|i|my)\b)|[，,：]\s*(?=[他她]|所以|不过|可是|但是|现在)",
        r"\s(?=(?:but|so|because|um+|uh+|you know|and then|by the way)\b)"
        r"|(?<=\p{Han})(?=然后|不过|但是|所以|因为|而且|反正)",
        r"[,:]\s+|[，,：]\s*|(?<=\p{Han})\s+",
        r"\s(?=(?:and|n|i|i'?m|i'?ve|my|she'?s?|he'?s?)\b)|(?<=[^\P{Han}跟给对让叫帮陪找和是])(?=我)",
        r"\s(?=(?:that|which|who|when|where|it'?s?|they)\b)|(?<=[了啊呢吧嘛呀啦嗯的])(?=\p{Han})|(?<=\p{Han})(?=就是|那个)",
        # Never inside a number, which may be one that is to be redacted.
        r"(?<!\d)\s|(?<=\p{Han})(?=\p{Han})",
    )
]
_PHRASE_BREAK = regex.compile(
    rf"(?i){_NOT_REPORTED}(?:[,.:!](?:\s+|(?=\p{{Han}}))|[，。：！]|"
    rf"(?<=\p{{Han}})\s+|(?<=[^\P{{Han}}跟给对让叫帮陪找和是])(?=我|然后|不过|但是)"
    r"|\s(?=(?:and|n|but|so|because|cuz|bc|i|i'?m|i'?ve|she'?s?|he'?s?)\b))"
)
_WORD = regex.compile(r"[^\s\p{Han}\p{P}\p{S}][^\s\p{Han}]*")
_HAN = regex.compile(r"\p{Han}")
_LEADING, _TRAILING = regex.compile(r"[\s,;:，；、–—-]*"), regex.compile(r"(?r)[\s,;:，；、.。–—-]*")


@dataclass(frozen=True)
class Statement:
    text: str
    start: int
    # Its sentence's place in the message.
    sentence: int = 0

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def part(self, start: int, end: int) -> "Statement":
        """Without the spaces and stops at its edges."""
        leading, trailing = _LEADING.match(self.text, start, end), _TRAILING.match(self.text, start, end)
        assert leading
        assert trailing
        return Statement(
            self.text[leading.end() : trailing.start()], self.start + leading.end(), self.sentence
        )


def size_of(text: str) -> float:
    """In words. A Chinese one has about one and a half characters."""
    return len(_WORD.findall(text)) + len(_HAN.findall(text)) / 1.5


def own_sentences(text: str) -> list[Statement]:
    """The sentences that are the writer's own, and that they did not take back as a joke."""
    said = _NOT_SAID.sub(lambda match: "\n" * len(match[0]), text.replace("’", "'"))
    found, start = [], 0
    for number, (sentence, following) in enumerate(pairwise([*sentences(said), ""])):
        start = said.index(sentence, start)
        # A sticker such as [doge] is blanked in `said`.
        sticker = _STICKER.match(text, start + len(sentence))
        if not (TAKEN_BACK.match(following) or _is_a_joke(sentence + (sticker[0] if sticker else ""))):
            found.append(Statement(text[start : start + len(sentence)], start, number))
        start += len(sentence)
    return found


def questions(text: str) -> list[Statement]:
    """Each without the clause that leads up to it, which may be the asker's own news."""
    found = []
    for sentence in own_sentences(text):
        if _QUESTION.search(sentence.text):
            lead = _BEFORE_A_QUESTION.match(sentence.text)
            question = sentence.part(lead.end(), len(sentence.text)) if lead else sentence
            # "您今年高寿，住在哪里？" asks two things.
            is_whole = size_of(question.text) < 3 or (lead and _ASKS_TOO.search(lead[0]))
            found.append(sentence if is_whole else question)
    return [question for question in found if size_of(question.text) <= _LONGEST]


def statements(text: str) -> list[Statement]:
    """No question, supposition, quotation or joke, as far as their form shows it."""
    found: list[Statement] = []
    for clause in (clause for sentence in own_sentences(text) for clause in clauses(sentence)):
        if found and _are_fragments(found[-1], clause, text):
            found[-1] = replace(found[-1], text=text[found[-1].start : clause.end])
        else:
            found.append(clause)
    half = _MOST_STATEMENTS // 2
    return found if len(found) <= _MOST_STATEMENTS else [*found[:half], *found[-half:]]


def clauses(sentence: Statement) -> Iterator[Statement]:
    # Dictation is one long sentence, and an "if" in it does not reach to its end.
    if size_of(sentence.text) <= _LONGEST and _SUPPOSED.search(sentence.text):
        return
    for piece in _pieces(sentence, _STRONG_BREAK, _SHORTEST):
        for clause in _shortened(piece, _LONGEST):
            # "I'm vegan, what should I cook?" states something too.
            lead = _BEFORE_A_QUESTION.match(clause.text) if _QUESTION.search(clause.text) else None
            stated = clause.part(0, lead.end()) if lead and FIRST_PERSON.search(lead[0]) else clause
            if (
                size_of(stated.text)
                and not _QUESTION.search(stated.text)
                and not _SUPPOSED.search(stated.text)
            ):
                yield stated


def phrases(statement: Statement) -> list[Statement]:
    """The parts of a statement, since a fact can be lost in the average of a long one. None if it has only one."""
    pieces = [
        part for piece in _pieces(statement, _PHRASE_BREAK, 3) for part in _shortened(piece, _LONGEST_PHRASE)
    ]
    return [piece for piece in pieces if piece.text != statement.text and not _SUPPOSED.search(piece.text)]


def _is_a_joke(sentence: str) -> bool:
    """A mark at the end of dictation does not reach back to its start."""
    return bool(_JOKING.search(sentence)) and size_of(sentence) <= _LONGEST_PHRASE


def _are_fragments(first: Statement, second: Statement, text: str) -> bool:
    """People who text put stops between the parts of one thought: "barista. at the station"."""
    return (
        first.sentence != second.sentence
        and text[first.end : second.start].strip(".。") in ("", " ")
        and min(size_of(first.text), size_of(second.text)) <= 5
        and not FIRST_PERSON.search(second.text)
        and not second.text[0].isupper()
        and size_of(text[first.start : second.end]) <= _LONGEST_FRAGMENTS
    )


def _pieces(sentence: Statement, breaks: regex.Pattern[str], shortest: int) -> Iterator[Statement]:
    text, start = sentence.text, 0
    for cut in breaks.finditer(text):
        before, after = text[max(start, cut.start() - 80) : cut.start()], text[cut.end() : cut.end() + 80]
        if min(size_of(before), size_of(after)) >= shortest:
            yield sentence.part(start, cut.start())
            start = cut.end()
    yield sentence.part(start, len(text))


def _shortened(piece: Statement, longest: float) -> Iterator[Statement]:
    text = piece.text
    if size_of(text) > longest:
        middle, margin = len(text) // 2, max(len(text) // 5, len(text) // 2 - 60, 1)
        for pattern in _WEAK_BREAKS:
            cuts = (
                cut
                for cut in pattern.finditer(text, margin, len(text) - margin + 20)
                if cut.end() <= len(text) - margin
            )
            if cut := min(cuts, key=lambda cut: abs(cut.start() - middle), default=None):
                yield from _shortened(piece.part(0, cut.start()), longest)
                yield from _shortened(piece.part(cut.end(), len(text)), longest)
                return
    yield piece
