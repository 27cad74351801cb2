"""The rules of delivery, on a frozen clock. test_live_delivery.py runs the real worker."""

from datetime import datetime

import pytest

from replies.delivery.models import Reply
from replies.delivery.services import send_due
from tests.clients import prompt, steady
from tests.service import chunk_texts

THREE = ["one", "two", "three"]


@pytest.fixture(autouse=True)
def _paced(api, clock):
    api.character(pacing=steady())


@pytest.fixture
def group(api):
    group = api.chat("g", group=True)
    group.say("from ann", user_id="ann", message_id="a1")
    group.say("from bo", user_id="bo", message_id="b1")
    return group


def seconds(events):
    times = [datetime.fromisoformat(event["at"]) for event in events]
    return [round((time - times[0]).total_seconds(), 2) for time in times]


def test_each_chunk_is_typed_then_sent_then_in_the_transcript(chat, clock, events):
    chat.say("hi")
    reply = chat.reply(["one", "two"], 202)
    assert [chunk["due_at"] for chunk in reply["chunks"]] == ["2026-03-02T09:00:01Z", "2026-03-02T09:00:02Z"]
    clock.run(0.999)
    assert chat.texts() == ["hi"]
    clock.run(2)
    assert [e["type"].removeprefix("reply.") for e in events()] == [
        "typing",
        "chunk",
        "typing",
        "chunk",
        "completed",
    ]
    assert events()[3]["data"] == {
        "reply_id": reply["id"],
        "message_id": chat.messages()[2]["id"],
        "index": 1,
        "text": "two",
        "last": True,
        "due_at": "2026-03-02T09:00:02Z",
    }
    assert chat.state_of(reply) == "completed"


def test_a_message_after_chunk_one_stops_the_rest_and_the_context_says_so(chat, clock, events):
    chat.say("hi")
    reply = chat.reply(["alpha", "bravo", "charlie"])
    clock.run(1)
    turn = chat.say("wait", message_id="w")
    clock.run(9)
    assert (
        turn["cancelled_replies"]
        == [reply["id"]]
        == chat.say("wait", 200, message_id="w")["cancelled_replies"]
    )
    assert [(m["text"], m["interrupted"]) for m in chat.messages()[1:]] == [("alpha", True), ("wait", False)]
    assert "interrupted" in prompt(turn["context"])
    assert "bravo" not in prompt(turn["context"])
    assert events()[-1]["data"] == {"reply_id": reply["id"], "sent": 1, "reason": "new_message"}


def test_other_conversations_and_overheard_talk_cancel_nothing(api, chat, clock):
    asked = chat.say("hi")["message"]["id"]
    chat.say("mumble", interrupt=False)
    reply = chat.reply(THREE, in_reply_to=asked)
    assert (
        api.chat("c2").say("hi")["cancelled_replies"]
        == chat.say("hm", interrupt=False)["cancelled_replies"]
        == []
    )
    clock.run(3)
    assert chat.state_of(reply) == "completed"


def test_a_task_that_runs_twice_sends_once(chat, clock, events):
    chat.say("hi")
    chat.reply(THREE)
    clock.run(1)
    send_due(Reply.objects.get().conversation_id)
    assert chunk_texts(events()) == ["one"]


def test_a_new_reply_cancels_the_old_one(chat, clock, events):
    chat.say("hi")
    chat.reply(THREE)
    chat.reply("instead")
    clock.run(9)
    assert chunk_texts(events()) == ["instead"]


def test_cancel_answers_with_a_seq_that_no_chunk_passes(api, chat, clock, events):
    chat.say("hi")
    reply = chat.reply(THREE)
    clock.run(1)
    answer = api.post(f"{chat.path}/cancel")
    clock.run(9)
    assert answer == {"cancelled_replies": [reply["id"]], "seq": events()[-1]["seq"]}


def test_cancelling_a_finished_reply_spares_the_next(api, chat, clock):
    chat.say("hi")
    done = chat.reply("done")
    clock.run(1)
    later = chat.reply("later")
    assert api.post(f"{chat.path}/replies/{done['id']}/cancel")["cancelled_replies"] == []
    assert [chat.state_of(done), chat.state_of(later)] == ["completed", "scheduled"]


def test_a_stale_reply_is_born_cancelled_and_cancels_nothing(chat, clock, events):
    chat.say("first", message_id="1")
    chat.say("second", message_id="2")
    chat.reply("fresh", in_reply_to="2")
    assert chat.reply("stale", 202, in_reply_to="1")["state"] == "cancelled"
    clock.run(9)
    assert chunk_texts(events()) == ["fresh"]


def test_the_same_reply_id_answers_with_the_first_reply(chat):
    chat.say("hi")
    assert chat.reply("first", 202, reply_id=7) == chat.reply("other", 200, reply_id="7")


def test_replies_queue_when_cancelling_is_off(chat, clock, events):
    chat.say("hi")
    for chunks in (["a", "b"], ["c"]):
        chat.reply(chunks, pacing={"cancel_on_new_message": False})
    assert chat.say("hey")["cancelled_replies"] == []
    clock.run(9)
    assert chunk_texts(events()) == ["a", "b", "c"]
    assert seconds(events("reply.chunk")) == [0, 1, 2]


def test_in_a_group_only_the_answered_user_interrupts_and_the_queue_moves_up(group, clock, events):
    to_ann = group.reply(THREE, in_reply_to="a1")
    group.reply("to bo", in_reply_to="b1")
    group.reply("to all")
    assert group.say("me too", user_id="cy")["cancelled_replies"] == []
    clock.run(1)
    assert group.say("stop", user_id="ann")["cancelled_replies"] == [to_ann["id"]]
    clock.run(9)
    assert chunk_texts(events()) == ["one", "to bo", "to all"]
    assert seconds(events("reply.chunk")) == [0, 1, 2]


def test_cancelling_a_queued_reply_leaves_the_one_ahead_on_time(group, clock, events):
    group.reply("to ann", in_reply_to="a1")
    group.reply(THREE, in_reply_to="b1")
    group.reply("to all")
    clock.run(0.5)
    group.say("stop", user_id="bo")
    clock.run(9)
    assert [event["at"][17:19] for event in events("reply.chunk")] == ["01", "02"]


def test_regenerate_takes_the_messages_back(api, chat, clock, events):
    chat.say("hi")
    reply = chat.reply(["marmot", "two"])
    clock.run(1)
    sent = chat.messages()[1]["id"]
    api.delete(f"{chat.path}/replies/{reply['id']}", 204)
    clock.run(9)
    assert (chat.texts(), chat.recalled("marmot"), chat.state_of(reply)) == (["hi"], [], "cancelled")
    assert events("reply.retracted")[0]["data"]["message_ids"] == [sent]


def test_after_an_outage_chunks_keep_their_gaps(chat, clock, events):
    chat.say("hi")
    chat.reply(THREE)
    clock.skip(minutes=5)
    clock.run(9)
    assert seconds(events("reply.chunk")) == [0, 1, 2]


def test_chunks_over_ten_minutes_late_expire(chat, clock, events):
    chat.say("hi")
    reply = chat.reply(THREE)
    clock.run(1)
    clock.skip(minutes=11)
    clock.run(9)
    assert (chat.state_of(reply), events("reply.expired")[0]["data"]["sent"]) == ("expired", 1)
    assert chat.texts() == ["hi", "one"]


def test_a_chunk_stays_in_the_scene_that_it_was_written_in(api, chat, clock):
    chat.say("hi", scene_id="ship")
    chat.reply("the treasure is aft")
    api.put(chat.path, {"scene_id": "town"})
    clock.run(1)
    assert chat.recalled("treasure") == []


def test_the_character_can_speak_first(api, chat, clock):
    chat.reply("anyone?", 404)
    api.put(chat.path, {"user_id": "u1"}, 201)
    chat.reply("good morning")
    clock.run(1)
    assert chat.context()["messages"][-1] == {"role": "assistant", "content": "good morning"}
