def say_each(chat, clock, count, gap, **fields):
    ids = []
    for number in range(count):
        ids.append(chat.say(f"part {number}", context=False, **fields)["message"]["id"])
        clock.run(gap)
    return ids


def test_three_quick_messages_make_one_turn(api, chat, clock, events):
    api.character(debounce_ms=1500)
    ids = say_each(chat, clock, 3, 0.7)
    assert events() == []
    clock.run(1.5)
    assert [event["data"] for event in events("turn.ready")] == [{"user_id": "u1", "message_ids": ids}]


def test_a_user_who_never_pauses_is_answered_by_max_wait(api, chat, clock, events):
    api.character(debounce_ms=1500, max_wait_ms=7500)
    ids = say_each(chat, clock, 60, 1)
    clock.run(2)
    turns = [event["data"]["message_ids"] for event in events("turn.ready")]
    assert [len(turn) for turn in turns] == [8] * 7 + [4]
    assert [ref for turn in turns for ref in turn] == ids


def test_no_turn_without_debounce_or_for_overheard_or_unsent_messages(api, chat, clock, events):
    say_each(chat, clock, 1, 9)
    api.character(debounce_ms=500)
    say_each(chat, clock, 1, 9, interrupt=False)
    (ref,) = say_each(chat, clock, 1, 0)
    api.delete(f"{chat.path}/messages/{ref}")
    clock.run(9)
    assert [event["type"] for event in events()] == ["message.deleted"]


def test_each_user_of_a_group_has_their_own_turn(api, clock, events):
    api.character(debounce_ms=500)
    for user in ("ann", "bo"):
        api.chat("g", group=True).say("hi", user_id=user)
    clock.run(1)
    assert sorted(event["data"]["user_id"] for event in events("turn.ready")) == ["ann", "bo"]
