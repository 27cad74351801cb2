from random import Random

import pytest

from replies.pacing.delays import first_delay, pause
from replies.pacing.options import Pacing, resolve
from replies.pacing.plan import plan

CALLS = []


def by_turn(length, meta):
    CALLS.append((length, meta))
    return length * 100


def broken(length, meta):
    raise RuntimeError("a bug")


def exact(length, **options):
    return first_delay(length, Pacing(jitter_pct=0, **options), Random(0))


def preview(api, text, expect=None, **pacing):
    return api.post("/api/v1/replies/preview", {"text": text, "pacing": pacing}, expect)


def test_the_first_delay_is_the_minimum_plus_typing():
    assert exact(15) == 1800


def test_the_lower_maximum_wins():
    assert exact(900) == 2500
    assert exact(900, max_total_delay_ms=1200) == 1200
    assert exact(900, max_total_delay_ms=100) == 100


def test_typing_speed_zero_leaves_the_minimum():
    assert exact(900, typing_speed=0) == 800


def test_long_replies_do_not_all_land_on_the_maximum():
    rng = Random(1)
    delays = [first_delay(900, Pacing(), rng) for _ in range(200)]
    assert 2000 <= min(delays) < 2100
    assert delays.count(2500) < 5


def test_a_later_chunk_is_typed_only_if_asked():
    assert pause(15, Pacing(jitter_pct=0), Random(0)) == 350
    assert pause(15, Pacing(jitter_pct=0, type_each_chunk=True), Random(0)) == 1350


def test_any_options_keep_delays_within_their_bounds():
    rng = Random(2)
    for _ in range(3000):
        least, most, total, gap = (rng.randint(0, 5000) for _ in range(4))
        jitter, length = rng.random(), rng.randint(1, 32_000)
        pacing = Pacing(
            True, least, most, total, rng.choice([0, 1e-320, 15, 1e6]), jitter, inter_chunk_delay_ms=gap
        )
        assert min(least, most, total) <= first_delay(length, pacing, rng) <= min(most, total)
        assert abs(pause(length, pacing, rng) - gap) <= gap * jitter + 0.5


def test_request_beats_character_beats_preset_beats_default():
    pacing = resolve(
        {"preset": "texting", "max_parts": 2, "jitter_pct": 0.5}, {"jitter_pct": 0, "max_parts": None}
    )
    assert (pacing.jitter_pct, pacing.max_parts, pacing.chunk_threshold, pacing.typing_speed) == (
        0,
        2,
        40,
        15,
    )


def test_a_custom_function_replaces_the_formula_and_is_clamped(settings):
    settings.HUMANLIKE_DELAY_FUNCTION = f"{__name__}.by_turn"
    assert [plan("x" * length, Pacing())[0].delay_ms for length in (1, 12, 99)] == [800, 1200, 2500]


def test_a_custom_function_gets_the_length_and_the_meta(settings, chat):
    settings.HUMANLIKE_DELAY_FUNCTION = f"{__name__}.by_turn"
    meta = chat.say("hi")["meta"]
    chat.reply("hello")
    assert CALLS[-1] == (5, meta)


def test_a_broken_custom_function_is_logged_and_silences_nobody(settings, caplog):
    settings.HUMANLIKE_DELAY_FUNCTION = f"{__name__}.broken"
    assert plan("x" * 15, Pacing(jitter_pct=0))[0].delay_ms == 1800
    assert "a bug" in caplog.text


def test_disabled_pacing_keeps_only_the_platform_limit(api):
    chunks = preview(api, "One two. " * 100, enabled=False, max_chunk_length=600)["chunks"]
    assert [chunk["delay_ms"] for chunk in chunks] == [0, 0]


def test_the_operators_switch_outranks_a_request(api, settings):
    settings.HUMANLIKE_PACING = False
    assert preview(api, "Hello.", enabled=True)["chunks"] == [{"text": "Hello.", "delay_ms": 0}]


def test_presets(api):
    text = "I walked to the pier today. The wind was awful. I lost my hat to it. Then a gull took my chips."
    texting = preview(api, text, preset="texting")["chunks"]
    assert len(texting) == 3
    assert all(chunk["delay_ms"] >= 800 for chunk in texting)
    assert {chunk["delay_ms"] for chunk in preview(api, text * 9, preset="instant")["chunks"]} == {0}


def test_given_chunks_are_cut_only_at_the_platform_limit():
    steps = plan(
        ["One. Two. Three.", "Four. Five."], Pacing(chunk_threshold=1, max_parts=1, max_chunk_length=12)
    )
    assert [step.text for step in steps] == ["One. Two.", "Three.", "Four. Five."]


@pytest.mark.parametrize(
    "pacing",
    [
        {"min_delay_ms": -1},
        {"min_delay_ms": 3000, "max_delay_ms": 100},
        {"jitter_pct": 1.5},
        {"max_parts": 0},
        {"max_chunk_length": 0},
        {"typing_speed": "fast"},
        {"preset": "sleepy"},
        {"enabled": 1},
        {"min_delay": 5},
    ],
)
def test_a_bad_value_is_refused_on_saving(api, pacing):
    before = api.character(name="Mira", pacing={"max_parts": 3})
    error = api.patch("/api/v1/characters/mira", {"name": "Other", "pacing": pacing}, 400)
    assert error["details"][0]["field"] == f"pacing.{next(iter(pacing))}"
    assert api.get("/api/v1/characters/mira") == before


def test_too_many_chunks_are_refused(api):
    assert "1,000 chunks" in preview(api, "x" * 3000, 400, max_chunk_length=2)["message"]
