from tests.clients import prompt


def test_a_relationship_has_a_direction_and_posting_again_updates_it(api, memories):
    first = memories.relate("bo", 201, relationshipType="ENEMY", strength=0.1, description="宿敌")
    second = memories.relate("bo", 200, strength=0.9)
    assert (second["id"], second["relationshipType"], second["description"]) == (first["id"], "ENEMY", "宿敌")
    assert api.get(f"{api.memories('bo').path}/relationships")["total"] == 0
    memories.relate("mira", 400)


def test_strength_moves_a_type_that_nobody_set_and_each_move_is_kept(api, memories):
    path = f"{memories.path}/relationships/bo"
    assert memories.relate("bo", strength=0.19)["relationshipType"] == "UNKNOWN"
    api.patch(path, {"strength": 0.2, "reason": "Met."})
    api.patch(path, {"description": "Tall."})
    for status in (201, 200):
        api.post(
            f"{path}/interactions",
            {"interactionId": 1, "description": "Sailed.", "strengthChange": 0.4},
            status,
        )
    history = api.get(f"{path}/history")["history"]
    assert [(h["newType"], h["newStrength"], h["reason"]) for h in history] == [
        ("ACQUAINTANCE", 0.2, "Met."),
        ("FRIEND", 0.6, "Sailed."),
    ]
    assert api.get(path)["interactionCount"] == api.get(f"{path}/interactions")["total"] == 1


def test_it_comes_to_mind_when_the_other_is_named(api, chat, memories):
    memories.relate("c-7", relationshipType="MENTOR", description="Taught me to sail.")
    api.character("c-7", name="Odile")
    assert "Taught me" not in prompt(chat.say("Nice weather")["context"])
    assert "Odile (mentor" in prompt(chat.say("I bumped into Odile at the busy market downtown")["context"])
    assert memories.search("sail")[0]["type"] == "RELATIONSHIP_MEMORY"


def test_deleting_can_be_undone(api, memories):
    path = f"{memories.path}/relationships/bo"
    memories.relate("bo", strength=0.7)
    api.delete(path, 204)
    api.get(path, 404)
    assert memories.search("bo") == []
    memories.undo(api.get(f"{path}/changes")["changes"][-1])
    assert api.get(path)["strength"] == 0.7


def test_one_that_is_made_again_starts_afresh_and_keeps_its_history(api, memories):
    path = f"{memories.path}/relationships/bo"
    memories.relate("bo", strength=0.7)
    api.delete(path)
    assert (memories.relate("bo", 201)["strength"], api.get(f"{path}/changes")["total"]) == (0, 3)
