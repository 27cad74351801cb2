import pytest

from memory.embeddings.backend import get_backend
from memory.search import backlog
from tests.clients import learn
from tests.memory.test_embeddings import answer
from tests.receiver import receiver

PATH = "/api/v1/redactions"
RULES = {"patterns": [r"1\d{10}"], "replacements": {"Falcon": "the \\1 bird"}}
SECRET = "Call Falcon on 13800138000 about the lamp."


def is_clean(answer):
    return "Falcon" not in repr(answer) and "13800" not in repr(answer)


def test_a_conversations_context_is_redacted_and_its_transcript_is_not(api, chat, memories):
    assert api.put(PATH, RULES) == api.get(PATH) == RULES
    api.character(persona=SECRET)
    memories.add("self", SECRET, importance="CORE")
    api.chat("old").say(SECRET)
    context = chat.say(SECRET, user_name="Falcon")["context"]
    assert is_clean(context)
    assert context["messages"][-1]["content"] == "Call the \\1 bird on [REDACTED] about the lamp."
    assert chat.texts() == [SECRET]


def test_a_novels_answers_are_redacted_even_if_they_were_cached(api, novel):
    novel.write(SECRET * 3, SECRET, main_plot=SECRET)
    novel.element("f", "Falcon", description=SECRET)

    def answers():
        return [novel.build(2, SECRET * 2), novel.found("lamp"), novel.ask("compress")]

    assert not any(map(is_clean, answers()))
    api.put(PATH, RULES)
    assert all(map(is_clean, answers()))


def test_an_embeddings_endpoint_gets_redacted_text(api, chat, settings):
    api.put(PATH, RULES)
    with receiver(answer) as endpoint:
        settings.HUMANLIKE_EMBEDDINGS = endpoint.url
        get_backend().load()
        chat.say(SECRET)
        backlog.embed_backlog()
    sent = [call.json for call in endpoint.calls]
    assert is_clean(sent)
    assert "[REDACTED]" in repr(sent)


@pytest.mark.parametrize("pattern", ["(a", r"(a)\1", "x*"])
def test_a_bad_pattern_is_refused_and_the_old_rules_stay(api, pattern):
    api.put(PATH, RULES)
    assert api.put(PATH, {"patterns": ["ok", pattern]}, 400)["details"][0]["field"] == "patterns[1]"
    assert api.get(PATH) == RULES


def test_only_a_curator_of_the_whole_workspace_sees_the_rules(make_api):
    make_api(rights=["read", "write"]).get(PATH, 403)
    make_api(novels=["book"]).put(PATH, {}, 403)


def test_no_piece_of_a_secret_gets_out_as_an_id_a_term_or_a_cut(api, novel):
    api.put(PATH, {"patterns": [r"sk_live_\w+", r"\d{11}"], "replacements": {"Falcon": "X"}})
    novel.write("“Go,” said Falcon. " * 3 + "Mira was a keeper whose key was sk_live_abc.", "")
    novel.element("m", "Mira")
    same = {"text": "Falcon flies"}
    answers = [
        novel.build(2, "电话13812345678" + "天色已晚，他走了。" * 99),
        novel.ask("compress"),
        novel.ask("search", query=same),
        novel.ask("relevance", current_content=same, candidate_contents=[{"id": 1, **same}]),
    ]
    assert not any(piece in repr(answers).lower() for piece in ("falcon", "live_abc", "live abc", "2345678"))


BLOCK = {"patterns": ["(?s)BEGIN SECRET.*END SECRET"]}
IN_A_BLOCK = (
    "I work as a baker. BEGIN SECRET\nI live in Zorblat. The vault under the old mill opens to the word Quillfeather "
    "on every night of the harvest.\nEND SECRET That is all."
)


@pytest.mark.parametrize("rule_comes", ["first", "later"])
def test_a_secret_of_several_sentences_is_in_no_fact_or_summary(api, chat, talk, rule_comes):
    api.put(PATH, BLOCK if rule_comes == "first" else {})
    talk(IN_A_BLOCK, *(f"ok {n}" for n in range(80)))
    if rule_comes == "later":
        assert "Zorblat" in repr(chat.context(max_tokens=600))
        api.put(PATH, BLOCK)
    for text in ("hello", "Where do I live?", "What opens the vault?"):
        context = repr(chat.say(text, context={"max_tokens": 600})["context"])
        assert "baker" in context
        assert "Zorblat" not in context
        assert "Quillfeather" not in context


def test_an_embeddings_endpoint_gets_no_part_of_a_secret(api, chat, settings):
    api.put(PATH, BLOCK)
    with receiver(answer) as endpoint:
        settings.HUMANLIKE_EMBEDDINGS = endpoint.url
        get_backend().load()
        chat.say(f"Lamps. BEGIN SECRET Zorblat {'and so on ' * 300} END SECRET {'and more ' * 200}")
        chat.say("And what about that?")
        learn()
        backlog.embed_backlog()
    assert "Lamps" in repr([call.json for call in endpoint.calls])
    assert "Zorblat" not in repr([call.json for call in endpoint.calls])


def test_a_secret_of_several_sentences_is_in_no_part_of_a_novel(api, novel):
    hidden = "".join(f"The vault under mill {n} opens to the word quillfeather.\n\n" for n in range(60))
    novel.write(f"The mill stood by the river. BEGIN SECRET\n{hidden}END SECRET\nThe miller slept.", "")

    def answers():
        return [novel.build(2, "He went to the vault."), novel.found("vault mill"), novel.ask("compress")]

    assert all("quillfeather" in repr(answer) for answer in answers())
    api.put(PATH, BLOCK)
    assert "quillfeather" not in repr(answers())


def test_an_exact_text_of_several_sentences_is_in_no_part_of_a_novel(api, novel):
    secret = "The vault opens to quillfeather.\n\n" + "Nobody may ever know of it. " * 30 + "So be it."
    novel.write(f"It rained.\n\n{secret}\n\nThe vault was sold. The miller slept.", "")
    assert "quillfeather" in repr(novel.found("vault"))
    api.put(PATH, {"replacements": {secret: "[secret]", "was sold.": "went to a new owner."}})
    found = repr(novel.found("vault"))
    assert "quillfeather" not in found
    assert "went to a new owner" in found
