import pytest
from django.contrib.admin.models import LogEntry

from memory.characters.models import Person
from memory.memories.models import Memory
from tests.clients import learn, steady, stored_text
from tests.service import Service


@pytest.fixture
def _two_users(api, clock, admin_client):
    api.character(debounce_ms=100)
    for user, word in (("zorblat", "quokka"), ("other", "wombat")):
        for chat in (
            api.chat(f"dm-{user}", user=user),
            api.chat("g", user=user, group=True),
            api.chat(user, "bo", user),
        ):
            asked = chat.say(f"I like {word}", user_name=word.title())["message"]["id"]
            chat.reply([f"A {word}!", f"More {word}"], in_reply_to=asked, pacing=steady(0, 60_000))
        memory = api.memories().add("interaction", f"Keeps a {word}", userId=user, shareable=True)
        api.memories().edit(memory, content="Keeps a pet")
        api.delete(api.memories().url(api.memories().add("interaction", f"Lost a {word}", userId=user)))
    clock.run(1)
    learn()
    form = {"content": "quokka fan", "importance": "CORE", "status": "ACTIVE", "type": "X"}
    admin_client.post(
        f"/admin/memory/memory/{Memory.objects.filter(person__ref='zorblat').first().pk}/change/", form
    )
    assert LogEntry.objects.count() == 1


@pytest.mark.usefixtures("_two_users")
class TestOneOfTwoUsers:
    def test_the_export_has_all_of_theirs_and_nothing_of_the_others(self, api):
        export = api.get("/api/v1/users/zorblat/export")
        assert (len(export["conversations"]), len(export["memories"])) == (3, 5)
        assert all(words in repr(export) for words in ("Keeps a quokka", "Lost a quokka", "More quokka"))
        assert "wombat" not in repr(export)

    @pytest.mark.parametrize("through", ["api", "admin"])
    def test_erasing_leaves_no_word_of_theirs_and_all_of_the_others(self, api, admin_client, through):
        group, before = api.chat("g"), api.get("/api/v1/users/other/export")
        assert group.recalled("quokka")
        if through == "api":
            api.delete("/api/v1/users/zorblat", 204)
        else:
            admin_client.post(
                f"/admin/memory/person/{Person.objects.get(ref='zorblat').pk}/delete/", {"post": "yes"}
            )
        assert not any(word in stored_text().lower() for word in ("quokka", "zorblat"))
        assert (group.recalled("quokka"), api.memories().search("quokka"), LogEntry.objects.count()) == (
            [],
            [],
            0,
        )
        api.get("/api/v1/users/zorblat/export", 404)
        after = api.get("/api/v1/users/other/export")
        assert after["memories"] == before["memories"]
        assert [c["messages"] for c in after["conversations"]] == [
            c["messages"] for c in before["conversations"]
        ]

    def test_a_limited_key_reaches_only_its_characters_part(self, api, make_api):
        make_api(characters=["stranger"]).delete("/api/v1/users/zorblat", 404)
        limited = make_api(characters=["bo"])
        assert len(limited.get("/api/v1/users/zorblat/export")["conversations"]) == 1
        limited.delete("/api/v1/users/zorblat", 204)
        assert {c["character_id"] for c in api.get("/api/v1/users/zorblat/export")["conversations"]} == {
            "mira"
        }


def test_erasing_clears_the_database_files_too(tmp_path):
    with Service(tmp_path, embedded=True) as service:
        api = service.start().api()
        api.chat().say("I like quokkas")
        api.settle()
        api.delete("/api/v1/users/u1")
        assert [file.name for file in tmp_path.glob("*.sqlite3*") if b"quokka" in file.read_bytes()] == []


def test_erasing_takes_a_groups_replies_that_follow_the_user_unaddressed(api, clock):
    group = api.chat("g", group=True)
    group.history(
        [{"role": "user", "text": "hi", "user_id": "u1"}, {"role": "character", "text": "hi quokka"}]
    )
    group.reply("quokka indeed")
    clock.run(5)
    api.delete("/api/v1/users/u1")
    assert "quokka" not in stored_text()
