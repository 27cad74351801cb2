import pytest

from memory.search.corpus import indexes
from tests.clients import prompt


@pytest.mark.parametrize(
    ("said", "query"),
    [
        ("We went hiking in the Dolomites", "hikes"),
        ("I bought two kayaks", "what did I buy"),
        ("Dinner at Café Olé", "cafe"),
        ("阳台上养了一只乌龟", "龟"),
        ("新换的 iPad 很轻薄", "ipad"),
        ("新换的 iPad 很轻薄", "轻薄"),
        ("型号是ＡＢ１２", "ab12"),
    ],
)
def test_words_are_found_however_they_are_written(chat, said, query):
    chat.history([said, "something else entirely", "今天下雨了"])
    assert chat.recalled(query)[0] == said


def test_a_result_says_what_it_is_and_why(chat):
    chat.say("the walrus sang", message_id="9", sent_at="2026-01-01T00:00:00Z")
    (result,) = chat.recall("walrus", kinds=["message"])
    assert (result["kind"], result["id"], result["conversation_id"]) == ("message", "9", "c1")
    assert (result["at"], result["why"]["terms"]) == ("2026-01-01T00:00:00Z", ["walrus"])


def test_a_user_is_remembered_across_direct_conversations_only(api, chat):
    chat.say("我下周去面试 secret")
    others = [api.chat("c2", user="u2"), api.chat("g", group=True), api.chat("c1", "other")]
    for other in others:
        assert "secret" not in prompt(other.say("面试怎么样")["context"])
        assert other.recalled("secret") == []
    assert "secret" in prompt(api.chat("c3").say("面试怎么样")["context"])


def test_what_a_group_heard_stays_there(api, chat):
    api.chat("g", group=True).say("the picnic is on")
    for other in (chat, api.chat("g2", group=True)):
        other.say("hi")
        assert other.recalled("picnic") == []


def test_a_scene_keeps_its_messages_even_from_the_transcript(chat):
    chat.say("everywhere")
    chat.say("aboard", scene_id="ship")
    ashore = prompt(chat.say("hello", scene_id="town")["context"])
    assert ("everywhere" in ashore, "aboard" in ashore) == (True, False)
    assert "aboard" not in prompt(chat.say("hello", scene_id=None)["context"])
    assert "aboard" in prompt(chat.say("hello", scene_id="ship")["context"])


def test_the_index_cache_is_bounded_and_losing_it_loses_nothing(api, settings):
    settings.HUMANLIKE_INDEX_MB = 0
    chats = [api.chat(f"c{n}", user=f"u{n}") for n in range(9)]
    for chat in chats:
        chat.say(f"marker {chat.ref}")
    assert indexes.nbytes < 20_000
    assert chats[0].recalled("marker") == ["marker c0"]
