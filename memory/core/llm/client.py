"""The optional language model: any OpenAI-compatible server. The operator names it, so no address policy applies."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import httpx2
from django.conf import settings

from memory.core import limits, metrics
from memory.core.llm.answers import without_reasoning
from memory.core.llm.usage import Spender, record_usage

_TICK_SECONDS = 0.25
_tls = cache(httpx2.create_ssl_context)


class ModelError(Exception):
    """Its text is safe to log. `detail` adds the server's own words, which may quote the prompt."""

    def __init__(self, reason: str, cause: str, said: str = "", retry_after: float | None = 0) -> None:
        super().__init__(cause)
        self.reason, self.detail = reason, f"{cause} {said}".strip()[:300]
        # Seconds, or None if asking again would not help.
        self.retry_after = retry_after


class Abandoned(Exception):
    """The answer is no longer wanted."""


def is_used_for(task: str) -> bool:
    return bool(settings.HUMANLIKE_LLM_URL) and task in settings.HUMANLIKE_LLM_TASKS


def complete(
    messages: Sequence[dict[str, str]],
    is_wanted: Callable[[], bool] = lambda: True,
    spender: Spender | None = None,
) -> str:
    """One attempt. `is_wanted` is asked while waiting: hanging up lets the server stop working on it."""
    began = time.perf_counter()
    with asyncio.Runner() as runner:
        asking = runner.get_loop().create_task(_ask(messages))
        # The loop runs only while waiting, so `is_wanted` may use the database.
        while not runner.run(asyncio.wait([asking], timeout=_TICK_SECONDS))[0]:
            if not is_wanted():
                raise Abandoned
    outcome = "ok"
    try:
        content = _content_of(body := asking.result())
        if spender:
            record_usage(spender, messages, content, body.get("usage"))
        if not (answer := without_reasoning(content)):
            raise ModelError("model_empty", "The model's answer was empty.")
    except ModelError as error:
        outcome = error.reason
        raise
    finally:
        metrics.MODEL_SECONDS.labels(outcome).observe(time.perf_counter() - began)
    return answer[: limits.TEXT_LENGTH]


async def _ask(messages: Sequence[Any]) -> Any:
    import openai  # It takes a second, which those who have no model should not pay.

    seconds = settings.HUMANLIKE_LLM_TIMEOUT
    client = openai.AsyncOpenAI(
        base_url=settings.HUMANLIKE_LLM_URL,
        # With none, the package would send OPENAI_API_KEY to whichever server this is.
        api_key=settings.HUMANLIKE_LLM_KEY or "none",
        max_retries=0,
        timeout=None,
        http_client=httpx2.AsyncClient(verify=_tls()),
    )
    try:
        async with client, asyncio.timeout(seconds):
            response = await client.chat.completions.with_raw_response.create(
                model=settings.HUMANLIKE_LLM_MODEL,
                messages=messages,
                extra_body=settings.HUMANLIKE_LLM_OPTIONS,
            )
            return response.http_response.json()
    except TimeoutError:
        raise ModelError("model_timeout", f"The model gave no answer in {seconds} seconds.") from None
    except openai.APIStatusError as error:
        raise _refusal(error.response, error.body) from None
    except openai.APIConnectionError:
        raise ModelError("model_unreachable", "Nothing answers at HUMANLIKE_LLM_URL.") from None
    except ValueError:
        return None


def _content_of(body: Any) -> str:
    match body:
        case {"choices": [{"message": {"content": str(text)}}, *_]}:
            return text
        case {"choices": [{"message": {"content": list(parts)}}, *_]}:
            return "".join(
                str(p.get("text", "")) for p in parts if isinstance(p, dict) and p.get("type") == "text"
            )
        case {"choices": list()}:
            return ""
    raise ModelError(
        "model_error", "The answer is no chat completion. HUMANLIKE_LLM_URL usually ends in /v1."
    )


def _refusal(response: httpx2.Response, body: Any) -> ModelError:
    status = response.status_code
    cause = f"The model's server answered {status}."
    if status in (401, 403):  # Its words may quote the key.
        return ModelError("model_refused", f"{cause} Check HUMANLIKE_LLM_KEY.", retry_after=None)
    said = " ".join(str(body.get("message", "") if isinstance(body, dict) else body or "").split())
    said = without_reasoning(said.replace(settings.HUMANLIKE_LLM_KEY or "\x00", ""))
    if status == 404:
        cause += " Check HUMANLIKE_LLM_MODEL, and that HUMANLIKE_LLM_URL ends in /v1."
    if status not in (408, 429) and status < 500:
        return ModelError("model_refused", cause, said, retry_after=None)
    wait = response.headers.get("retry-after", "")
    reason = "model_rate_limited" if status == 429 else "model_error"
    return ModelError(reason, cause, said, float(wait) if wait.isdecimal() else 0)
