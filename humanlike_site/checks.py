"""A wrong setting stops start-up, and names its fix."""

from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error
from django.utils.module_loading import import_string

from memory.language.tokens import count_tokens


def check_settings(**kwargs: Any) -> list[CheckMessage]:
    errors: list[CheckMessage] = []
    if path := settings.HUMANLIKE_DELAY_FUNCTION:
        try:
            if not callable(import_string(path)):
                raise ImportError(f"{path} is not a function")
        except ImportError as error:
            hint = "Give the dotted path of a function, on PYTHONPATH, from (length, meta) to milliseconds."
            errors.append(Error(f"HUMANLIKE_DELAY_FUNCTION: {error}", hint, id="humanlike.E001"))
    try:
        count_tokens("")
    except Exception as error:
        hint = "Give the path of a tokenizer.json, or a model's name on the Hugging Face Hub."
        errors.append(Error(f"HUMANLIKE_TOKENIZER: {error}", hint, id="humanlike.E002"))
    if bool(settings.HUMANLIKE_LLM_URL) != bool(settings.HUMANLIKE_LLM_MODEL):
        hint = "For Ollama: HUMANLIKE_LLM_URL=http://127.0.0.1:11434/v1 and HUMANLIKE_LLM_MODEL=llama3.2."
        errors.append(Error("Set both HUMANLIKE_LLM_URL and HUMANLIKE_LLM_MODEL.", hint, id="humanlike.E003"))
    return errors
