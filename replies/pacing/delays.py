"""How long a person would take. Pure: the random source is passed in."""

from random import Random

from replies.pacing.options import Pacing


def first_delay(length: int, pacing: Pacing, random: Random, custom_ms: float | None = None) -> int:
    if not pacing.enabled:
        return 0
    if custom_ms is not None:
        return round(_clamped(custom_ms, pacing))
    return _jittered_within_bounds(pacing.min_delay_ms + _typing_ms(length, pacing), pacing, random)


def pause(length: int, pacing: Pacing, random: Random) -> int:
    """The delay before a later chunk of this length."""
    if not pacing.enabled:
        return 0
    if pacing.type_each_chunk:
        return _jittered_within_bounds(
            pacing.inter_chunk_delay_ms + _typing_ms(length, pacing), pacing, random
        )
    return round(pacing.inter_chunk_delay_ms * (1 + random.uniform(-1, 1) * pacing.jitter_pct))


def _typing_ms(length: int, pacing: Pacing) -> float:
    return 1000 * length / pacing.typing_speed if pacing.typing_speed else 0


def _clamped(delay: float, pacing: Pacing) -> float:
    lowest, highest = pacing.bounds
    return max(lowest, min(delay, highest))


def _jittered_within_bounds(delay: float, pacing: Pacing, random: Random) -> int:
    # Clamping the range and not the draw keeps long replies from all landing on the maximum.
    delay = _clamped(delay, pacing)
    spread = delay * pacing.jitter_pct
    return round(random.uniform(_clamped(delay - spread, pacing), _clamped(delay + spread, pacing)))
