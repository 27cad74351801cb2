from tests.clients import steady, stored_text

PATH = "/api/v1/characters/mira"


def test_put_makes_then_replaces(api):
    made = api.put(PATH, {"name": "Mira", "debounce_ms": 5, "pacing": {"max_parts": 2}}, 201)
    assert (made["follow_up_seconds"], made["effective_pacing"]["max_parts"]) == (60, 2)
    replaced = api.put(PATH, {"persona": "Quiet."}, 200)
    assert (replaced["name"], replaced["debounce_ms"], replaced["pacing"]) == ("", 0, {})


def test_patch_merges_pacing_and_null_restores_a_default(api):
    api.character(name="Mira", timezone="Asia/Shanghai", pacing={"max_parts": 2, "jitter_pct": 0})
    patched = api.patch(PATH, {"timezone": None, "pacing": {"max_parts": None, "typing_speed": 9}})
    assert (patched["name"], patched["timezone"]) == ("Mira", "UTC")
    assert patched["pacing"] == {"jitter_pct": 0, "typing_speed": 9}
    assert api.patch(PATH, {"pacing": None})["pacing"] == {}


def test_lists_page(api):
    for ref in "cab":
        api.character(ref)
    page = api.get("/api/v1/characters?limit=1&offset=1")
    assert ([character["id"] for character in page["characters"]], page["total"]) == (["b"], 3)


def test_conversations_are_listed_latest_first(api):
    api.chat("old").say("hi", sent_at="2026-01-01T00:00:00Z")
    api.chat("new").say("hi", sent_at="2026-02-01T00:00:00Z")
    listed = api.get(f"{PATH}/conversations")["conversations"]
    assert [(row["id"], row["last_at"][:7]) for row in listed] == [("new", "2026-02"), ("old", "2026-01")]


def test_deleting_a_character_leaves_none_of_its_words(api, chat, clock, events):
    chat.say("quokka")
    chat.reply(["wombat", "numbat"], pacing=steady())
    clock.run(1)
    seqs = [event["seq"] for event in events()]
    api.delete(PATH, 204)
    clock.run(5)
    assert not any(word in stored_text() for word in ("quokka", "wombat", "numbat"))
    assert [event["seq"] for event in events("erased")] == seqs


def test_erasing_a_conversation_spares_the_others(api, chat, clock):
    chat.say("quokka")
    chat.reply("wombat")
    other = api.chat("c2")
    other.say("a quoll")
    assert other.recalled("quokka")
    clock.run(5)
    api.delete(chat.path, 204)
    api.get(chat.path, 404)
    assert "quokka" not in stored_text()
    assert "wombat" not in stored_text()
    assert other.recalled("quokka quoll") == ["a quoll"]
