from datetime import timedelta

import pytest
from django.utils import timezone


def test_a_repeat_changes_nothing_and_other_text_conflicts(chat):
    first = chat.say("hi", 201, message_id=41)
    assert first["message"]["id"] == "41"
    assert chat.say("hi", 200, message_id="41") == first
    assert chat.say("bye", 409, message_id="41")["reason"] == "message_differs"
    assert chat.texts() == ["hi"]


def test_a_direct_conversation_keeps_its_one_user(chat):
    chat.say("hi")
    chat.say("me too", 409, user_id="u2")
    chat.say("hi", 409, group=True)
    assert chat.texts() == ["hi"]


def test_ids_may_be_any_text(api):
    chat = api.chat("群 1?#%", "小雨", "tg:42")
    chat.say("你好", context=False)
    assert api.get(chat.path)["id"] == "群 1?#%"


def test_an_edit_and_an_unsend_reach_recall(api, chat):
    chat.say("the otter swims", message_id="1")
    assert chat.recalled("otter")
    api.patch(f"{chat.path}/messages/1", {"text": "the heron stands"})
    assert (chat.recalled("otter"), chat.recalled("heron")) == ([], ["the heron stands"])
    api.delete(f"{chat.path}/messages/1", 204)
    assert chat.recalled("heron") == []
    assert chat.say("hi")["meta"]["sdk.conversation.count"] == 0


def test_history_is_repeatable_ordered_by_time_and_silent(chat, events):
    rows = [
        {"role": "character", "text": "later", "sent_at": "2025-01-02T00:00:00Z"},
        {"role": "user", "text": "earlier", "sent_at": "2025-01-01T00:00:00Z"},
    ]
    assert chat.history(rows, 201) == {"added": 2, "skipped": 0}
    assert chat.history(rows, 200) == {"added": 0, "skipped": 2}
    assert (chat.texts(), events()) == (["earlier", "later"], [])


@pytest.mark.parametrize(
    ("bad", "status", "field"),
    [
        ({"role": "bot", "text": "x"}, 400, "role"),
        ({"role": "user", "text": "x", "sent_at": "yesterday"}, 400, "sent_at"),
        ({"role": "user", "text": "other", "message_id": "1"}, 409, "message_id"),
        ({"role": "user", "text": "x", "user_id": "u2"}, 409, "user_id"),
    ],
)
def test_history_is_all_or_nothing(chat, bad, status, field):
    chat.say("hi", message_id="1")
    assert chat.history(["fine", bad], status)["details"][0]["field"] == f"messages[1].{field}"
    assert chat.texts() == ["hi"]


def test_history_has_a_limit(chat):
    assert "5000" in chat.history(["x"] * 5001, 400)["message"]


def test_group_history_names_each_user(api):
    group = api.chat(group=True)
    group.history(["who said this?"], 400)
    group.history([{"role": "user", "text": "hello", "user_id": "ann", "user_name": "Ann"}])
    assert group.context()["messages"][-1]["content"] == "Ann: hello"


def test_timeless_history_keeps_a_word_that_was_said_twice(chat):
    for question in ("Tea?", "Coffee?", "Coffee?"):
        chat.history([question, {"role": "character", "text": "yes"}])
    assert chat.texts() == ["Tea?", "yes", "Coffee?", "yes"]


@pytest.mark.parametrize("skew", [-5, 5])
def test_a_platforms_clock_does_not_reorder_a_live_chat(chat, clock, skew):
    for text in ("Q1", "Q2"):
        chat.say(text, sent_at=(timezone.now() + timedelta(seconds=skew)).isoformat())
        chat.reply(f"A to {text}")
        clock.run(3)
    assert chat.texts() == ["Q1", "A to Q1", "Q2", "A to Q2"]
