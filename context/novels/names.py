"""Recognises the names of people and places by how a text uses them, with no model and no dictionary of names."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import regex

from memory.language.dates import MONTHS
from memory.language.vocabulary import STOP_CHARACTERS, STOP_WORDS, words

# For each name: how often it is used as a person, as a place, and otherwise.
Uses = dict[str, list[int]]
Group = tuple[tuple[str, ...], list[int]]
_PERSON, _PLACE, _OTHER = range(3)

_TITLES = (
    "Mr|Mrs|Ms|Dr|Miss|Lady|Lord|Sir|Colonel|Captain|Professor|Aunt|Uncle|King|Queen|Prince|Princess|Madame"
)
_CAPITALISED = regex.compile(
    rf"(?<![\w’'])(?P<title>(?:{_TITLES})\.? )?\p{{Lu}}\p{{Ll}}+(?:\p{{Lu}}\p{{Ll}}+)?(?: (?:de |van |von )?(?!{_TITLES})\p{{Lu}}\p{{Ll}}+){{0,2}}(?![\w]|[’']t)"
)
_SPEAKS = (
    "said|cried|replied|asked|whispered|shouted|answered|added|continued|thought|felt|smiled|looked|nodded"
)
_AS_PERSON = regex.compile(rf"(?<=\b(?:{_SPEAKS}|dear) )"), regex.compile(rf" (?:{_SPEAKS})\b|[’']s\b")
_AS_PLACE = regex.compile(
    r"(?<=\b(?:at|in|into|near|from|reached|left|(?:go|went|came|back|returned) to) (?:the )?)"
)
_MID_SENTENCE = regex.compile(r"(?<=[\p{Ll},;] )")
_NO_NAME = (
    STOP_WORDS
    | set(MONTHS)
    | set(_TITLES.lower().split("|"))
    | words("monday tuesday wednesday thursday friday saturday sunday god heaven christmas english madam")
)

_SURNAMES = (
    "诸葛|司马|夏侯|欧阳|上官|公孙|慕容|东方|令狐|太史|西门|皇甫|[赵钱孙李周吴郑王冯陈褚蒋沈韩杨朱秦许吕张孔曹严魏陶姜谢邹苏潘葛范彭鲁韦"
    "马袁柳唐薛雷贺汤罗郝傅顾孟黄萧姚邵汪毛宋庞熊董梁杜阮贾郭林钟徐邱蔡田胡凌霍卢丁邓崔程陆段廖刘叶黎乔谭关甘祝荀审糜颜典邢岳]"
)
# Verbs and particles that follow a name, and so are no part of it.
_FOLLOWS = "曰说道问答笑怒叹惊喜听见闻看想大急忙便乃遂即亦已正方只也又却就不引领率令命教与同在于从到来去走出入回上下自将把被的是有等为所之"
_NOT_IN_NAME = STOP_CHARACTERS - {"之"} | set(
    "曰说道问答笑怒叹见闻听乃遂便不众诸一二三两此其各皆忽因若今吾汝某或谁人军兵请急只即既以于去来到上下里中后前边多时头然围身谓报略叫令命回奏"
)
_BY_SURNAME = regex.compile(
    rf"(?<=^|[^\p{{Han}}]|却说|且说|原来|[令命与同唤叫和对见])(?:{_SURNAMES})\p{{Han}}{{1,2}}?(?=[{_FOLLOWS}、])|(?<=[^\p{{Han}}])[小老阿](?:{_SURNAMES})"
)
_BY_SPEECH = regex.compile(
    r"(?<=^|[^\p{Han}])(\p{Han}{2,3}?)(?:(?:大|冷|微|低声|轻声)?[笑怒叹惊喜问答喝叫]|[谓对]\p{Han}{1,3})?(?:曰|[说问]?道|说|问)[：:，]?[“「\"]"
)
_BY_GOING = regex.compile(
    r"(?<=[至到往在回取守攻屯奔投入出离])\p{Han}{1,2}[州城山都阳郡关陵县村镇谷江安府国岛湖寺]"
)
_COURTESY = regex.compile(
    rf"(?:姓(?P<surname>\p{{Han}}{{1,2}}?)，?名(?P<given>\p{{Han}}{{1,2}}?)|(?P<surname>{_SURNAMES})(?P<given>\p{{Han}}))，?表?字(?:\p{{Han}}{{2}}，后改)?(?P<courtesy>\p{{Han}}{{2}})(?=[^\p{{Han}}]|也)"
)
_NO_PERSON = words(
    "大喜 大惊 大怒 大笑 大叫 大呼 左右 细作 探马 使者 老人 关公曰 马军 马匹 黄巾 陆路 张弓 魏兵 蜀兵 许多 周围 顾谓 厉声 歌曰 诗曰 书曰 表曰 叶子 钟声 林子 雷声"
)


def find_names(text: str) -> Uses:
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for name, use in (*_english(text), *(() if text.isascii() else _chinese(text))):
        counts[name][use] += 1
    return {name: [uses[_PERSON], uses[_PLACE], uses[_OTHER]] for name, uses in counts.items()}


def find_courtesy_names(text: str) -> dict[str, str]:
    """Chinese fiction introduces a man as 姓刘名备，字玄德, and then uses either. Maps the second to the first."""
    return (
        {m["courtesy"]: m["surname"] + m["given"] for m in _COURTESY.finditer(text)} if "字" in text else {}
    )


def kind_of(uses: list[int]) -> str | None:
    """None until it has recurred."""
    person, place, _ = uses
    if sum(uses) < 3:
        return None
    return "location" if place > person * 2 else "character" if person else "name"


def _english(text: str) -> Iterator[tuple[str, int]]:
    for match in _CAPITALISED.finditer(text):
        name, (start, end) = match[0], match.span()
        first, _, rest = name.partition(" ")
        if not match["title"] and first.lower() in STOP_WORDS:  # "When Jane", at the start of a sentence
            name, start = rest, start + len(first) + 1
        if not name or name.lower() in _NO_NAME:
            continue
        if match["title"] or _AS_PERSON[0].match(text, start) or _AS_PERSON[1].match(text, end):
            yield name, _PERSON
        elif _AS_PLACE.match(text, start):
            yield name, _PLACE
        elif _MID_SENTENCE.match(text, start):
            yield name, _OTHER


def _chinese(text: str) -> Iterator[tuple[str, int]]:
    people = {m.start(): m[0] for m in _BY_SURNAME.finditer(text)} | {
        m.start(): m[1] for m in _BY_SPEECH.finditer(text)
    }
    for name in people.values():
        if (
            name not in _NO_PERSON
            and _NOT_IN_NAME.isdisjoint(name.removeprefix("诸葛"))
            and name[-1] not in "大笑喜惊奏者四"
        ):
            yield name, _PERSON
    yield from (
        (name, _PLACE)
        for name in _BY_GOING.findall(text)
        if _NOT_IN_NAME.isdisjoint(name) and name[0] not in "至到往在回取守攻屯奔投入出离本"
    )


def group_names(uses: Uses, courtesy: Mapping[str, str]) -> list[Group]:
    """The names that recur, the most used first. "Darcy" joins "Mr. Darcy", and 孔明传 was only 孔明 and a verb."""
    groups: dict[str, Group] = {}
    twins = {**courtesy, **{full: name for name, full in courtesy.items()}}
    totals = Counter({name: total for name, counts in uses.items() if (total := sum(counts)) > 1})
    # Ties are settled here, since PostgreSQL gives JSON back in an order of its own.
    for name, count in sorted(totals.items(), key=lambda item: (-item[1], -len(item[0]), item[0])):
        if len(name) == 3 and not name.isascii() and max(totals[name[:2]], totals[name[1:]]) > 8 * count:
            continue
        same = (
            []
            if name[0] >= "\u2e80"
            else [
                f"Mr. {name}",
                name.removeprefix("Mr. "),
                *([" ".join(name.split()[:2])] if name.count(" ") > 1 else []),
            ]
        )
        first = next((other for other in (*same, twins.get(name, "")) if other in groups), name)
        names, before = groups.get(first, ((), [0, 0, 0]))
        groups[first] = (
            tuple(dict.fromkeys([*names, name, twins.get(name, name)])),
            [a + b for a, b in zip(before, uses[name], strict=True)],
        )
    return sorted((group for group in groups.values() if kind_of(group[1])), key=lambda group: -sum(group[1]))
