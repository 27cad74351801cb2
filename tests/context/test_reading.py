import json
from datetime import date

import pytest

from context.extraction.llm.models import ExtractionCursor
from context.extraction.llm.quotes import fact_of
from context.extraction.llm.reader import read
from tests.clients import learn, prompt

TODAY = date(2026, 3, 2)


def read_all():
    learn()
    for _ in range(5):
        for pk in ExtractionCursor.objects.values_list("pk", flat=True):
            read(pk)


def claims(*found):
    return f"Here you are:\n```json\n{json.dumps([{'message': 1, **claim} for claim in found])}\n```"


def test_a_quoted_fact_is_kept_in_the_users_words_and_goes_with_its_message(chat, memories, model):
    chat.say("I live in Porto")
    read_all()
    model.answers = [
        claims(
            {"quote": "we swapped Porto for Graz", "topic": "home", "value": "Graz"},
            {"quote": "I own a yacht", "topic": "other"},
            {"quote": "Graz", "message": 9},
        )
    ]
    chat.say("Big news. In the end we swapped Porto for Graz.", message_id="2")
    read_all()
    assert memories.contents() == ["In the end we swapped Porto for Graz"]
    assert memories.about()[0]["evidence"][0]["messageId"] == "2"
    chat.api.delete(f"{chat.path}/messages/2")
    assert memories.contents() == ["I live in Porto"]
    assert chat.api.get("/api/v1/status")["llm"]["pending"] == 0


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("My knee finally healed.", {"quote": "My leg finally healed"}),
        ("My knee finally healed.", {"quote": "My knee finally healed", "value": "ankle"}),
        ("My knee finally healed.", {"quote": "My knee finally healed", "date": "2026-03-01"}),
        ("My knee healed yesterday.", {"quote": "My knee healed", "date": "2026-02-01"}),
        ("Has my knee healed?", {"quote": "my knee healed"}),
        ("If my knee healed, I would run.", {"quote": "my knee healed"}),
        ("My knee healed. Just kidding!", {"quote": "My knee healed"}),
        ("> My knee healed.", {"quote": "My knee healed"}),
        ("我的膝盖好了吗？", {"quote": "我的膝盖好了"}),
        ("我的膝盖终于好了。", {"quote": "我的脚踝终于好了"}),
        ("My knee healed.", {"quote": ["My knee healed"]}),
        ("I like tea.", {"quote": "I like tea"}),
    ],
)
def test_what_the_message_does_not_say_or_the_rules_have_is_dropped(text, claim):
    assert fact_of(claim, text, TODAY) is None


def test_a_fact_keeps_its_negation_its_date_and_its_subject():
    assert fact_of(
        {"quote": "agree with me"}, "Olives never agree with me, I fear.", TODAY
    ).wording.startswith("Olives never")
    dated = fact_of({"quote": "我的膝盖昨天好了", "date": "2026-03-01"}, "我的膝盖昨天好了。", TODAY)
    assert dated.wording == "我的膝盖昨天好了 (2026-03-01)"
    for text in ("My sister lives in Oslo and I miss her", "I never lived in Oslo", "我姐姐住在 Oslo"):
        assert not fact_of({"quote": text, "topic": "home", "value": "Oslo"}, text, TODAY).slot.startswith(
            "home"
        )


def test_a_failing_model_holds_nothing_up_and_catches_up_later(chat, memories, model, clock):
    chat.api.put("/api/v1/redactions", {"replacements": {"tea": "X"}})
    model.answers = [500, claims({"quote": "My knee finally healed", "topic": "health"})]
    chat.say("I like tea. My knee finally healed.")
    read_all()
    assert (memories.contents(), len(model.asked)) == (["I like tea"], 1)
    clock.skip(seconds=20)
    read_all()
    assert memories.contents() == ["I like tea", "My knee finally healed"]
    assert "tea" not in model.asked[0]["messages"][1]["content"]


def test_messages_that_always_fail_are_given_up(chat, model, clock):
    model.answers = [400]
    chat.say("My knee finally healed.")
    for _ in range(8):
        read_all()
        clock.skip(hours=1)
    assert (len(model.asked), chat.api.get("/api/v1/status")["llm"]["pending"]) == (5, 0)


def test_the_summary_takes_what_the_model_highlights_until_it_is_unsent(chat, model, settings):
    settings.HUMANLIKE_LLM_TASKS = ["summaries"]
    rows = [
        {
            "role": "user",
            "message_id": n,
            "text": f"The harbour was rather busy again on day {n} of the season.",
        }
        for n in range(160)
    ]
    rows[2]["text"] = "Hm. Sold the boat."
    chat.history(rows)
    assert "Sold the boat." not in prompt(chat.context(max_tokens=1500))
    model.answers = [
        claims({"message": 3, "quote": "sold the boat"}, {"message": 4, "quote": "Bought a plane."}),
        "[]",
    ]
    read_all()
    assert "Sold the boat." in prompt(chat.context(max_tokens=1500))
    assert "plane" not in prompt(chat.context(max_tokens=1500))
    chat.api.delete(f"{chat.path}/messages/2")
    assert "boat" not in prompt(chat.context(max_tokens=1500))
