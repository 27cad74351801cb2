"""The placeholders of character cards."""

import re

_USER = re.compile(r"\{\{user\}\}", re.IGNORECASE)
_CHARACTER = re.compile(r"\{\{char\}\}", re.IGNORECASE)


def expand(text: str, character: str, user: str) -> str:
    if "{{" not in text:
        return text
    # Functions, so that a backslash in a name is only a backslash.
    return _USER.sub(lambda _: user, _CHARACTER.sub(lambda _: character, text))
