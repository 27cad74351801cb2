"""A request about one user does no more work for there being others. Work is SQLite's count of its own steps."""

import pytest
from django.db import connection

from tests.clients import learn

OTHERS = 30
MEMORY = "/api/memory/v2/characters/mira"


def live(api, user):
    chat = api.chat(user, user=user)
    chat.say("I have a cat called Mochi.")
    chat.reply("What a name.")
    api.chat(f"{user}-group", user=user, group=True).say("I love sailing.")
    api.memories().add("interaction", "Keeps bees", userId=user, tags=["farm"])
    learn()


def requests(api, user):
    chat, memories = api.chat(user, user=user), api.memories()
    narrowings = [{"tags": ["farm"]}, {"type": "GENERAL"}, {"interactionSessionId": user}]
    return {
        "a turn": lambda: (chat.say("I moved to Leeds."), chat.reply("How is it?")),
        "recall": lambda: chat.recall("cat"),
        "the status": lambda: api.get("/api/v1/status"),
        "the transcript": chat.messages,
        "a search": lambda: memories.search("cat", userId=user),
        "by context": lambda: [
            api.post(f"{MEMORY}/memories/by-context", {"userId": user, **n}) for n in narrowings
        ],
        "a new memory": lambda: memories.add("interaction", "Fears moths", userId=user),
        "their memories": lambda: memories.about(user),
        "its own memories": memories.own,
        "a scene's memories": lambda: api.get(f"{MEMORY}/scene-memories?eraId=ship"),
        "the profile": lambda: api.get(f"{MEMORY}/profile?userId={user}"),
        "an export of memories": lambda: api.download(f"csv&userId={user}"),
        "an export of the user": lambda: api.get(f"/api/v1/users/{user}/export"),
        "erasing a conversation": lambda: api.delete(api.chat(f"{user}-group").path),
        "erasing the user": lambda: api.delete(f"/api/v1/users/{user}"),
    }


def steps(api, user):
    live(api, user)
    counts = {}
    for name, request in requests(api, user).items():
        taken = []
        connection.connection.set_progress_handler(lambda taken=taken: taken.append(1), 1)
        try:
            request()
        finally:
            connection.connection.set_progress_handler(None, 1)
        counts[name] = len(taken)
    return counts


@pytest.mark.skipif(
    connection.vendor != "sqlite", reason="PostgreSQL plans by statistics: see the benchmark."
)
def test_other_users_add_no_work(api, clock):
    live(api, "first")
    steps(api, "warm")
    few = steps(api, "few")
    for number in range(OTHERS):
        live(api, f"u{number}")
    many = steps(api, "many")
    assert all(few.values())
    # Passing over a row takes at least two steps.
    grown = {name: many[name] - few[name] for name in few if many[name] - few[name] >= 2 * OTHERS}
    assert not grown, str(grown)
