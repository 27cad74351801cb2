"""What a user asks the character to forget stays out of every later prompt."""

import pytest

from tests.clients import learn, prompt


def everything_recalled(api, chat, about):
    contexts = [
        talking.say(about, context={"max_tokens": 9000})["context"] for talking in (chat, api.chat("c2"))
    ]
    return f"{contexts} {chat.recall(about)} {api.memories().search(about, userId='u1', minRelevance=0)}"


@pytest.mark.parametrize(
    ("lines", "secret"),
    [
        (["I owe Zorblat nine thousand", "> Zorblat? that is a lot", "forget i said that"], "Zorblat"),
        (["I owe Zorblat nine thousand", "can you please forget that?", "> ok, no more Zorblat"], "Zorblat"),
        (
            ["I am in debt to a man", "> what is he called?", "Zorblat", "pretend i never told you that"],
            "Zorblat",
        ),
        (["I work at Zorblat. Actually, forget I said that."], "Zorblat"),
        (["我偷偷借了高利贷", "> 高利贷可不是闹着玩的", "算了当我没说 忘了吧"], "高利贷"),
        (["我偷偷借了高利贷", "刚才那句你忘掉吧"], "高利贷"),
    ],
)
def test_what_was_just_said_is_forgotten_and_no_more(api, chat, talk, memories, lines, secret):
    talk("I am allergic to nuts", *lines)
    assert secret not in everything_recalled(api, chat, "money, work, 借钱")
    assert memories.contents() == ["I am allergic to nuts"]
    assert secret in str(chat.texts())


def test_a_named_thing_is_forgotten_wherever_it_was_said(api, chat, talk, memories):
    talk("I have a ferret named Quillon. I live in Porto.", into=api.chat("old"), days_ago=20)
    talk("I like tea", "please forget what I told you about my ferret")
    assert "Quillon" not in everything_recalled(api, chat, "pets")
    assert memories.contents() == ["I like tea", "I live in Porto"]


def test_one_user_cannot_make_it_forget_anothers_words(api, talk, memories):
    talk("I have a ferret named Quillon", into=api.chat("g", group=True))
    talk("forget what I told you about the ferret", into=api.chat("g", user="u2", group=True))
    assert memories.contents() == ["I have a ferret named Quillon"]


@pytest.mark.parametrize(
    "text",
    [
        "don't forget that",
        "I always forget my keys",
        "I'll never forget that day",
        "别忘了",
        "忘了跟你说 下雨了",
    ],
)
def test_other_talk_of_forgetting_hides_nothing(talk, memories, text):
    talk("I live in Porto", text)
    assert "I live in Porto" in memories.contents()


def test_a_curator_can_see_it_and_bring_it_back(talk, memories):
    talk("I live in Porto", "forget i said that")
    (archived,) = memories.about(status="ARCHIVED")
    assert memories.changes(archived)[-1]["reason"] == "The user asked the character to forget it."
    memories.edit(archived, status="ACTIVE")
    learn()
    assert memories.contents() == ["I live in Porto"]


def test_the_user_can_tell_it_again(api, talk):
    talk("I live in Porto with Quillon", "forget i said that", "I live in Porto")
    shown = prompt(api.chat("c2").say("hey")["context"])
    assert "Porto" in shown
    assert "Quillon" not in shown
