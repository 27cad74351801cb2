"""A workspace's redactions apply to everything that leaves for a model. What is stored stays whole."""

from dataclasses import dataclass
from typing import Any

from memory.core.db.prepared import Prepared
from memory.language.patterns import compiled
from memory.redaction.models import Redaction

_rules_of = Prepared(
    lambda workspace: Redaction.objects.filter(workspace=workspace).values_list(
        "find", "is_pattern", "replacement"
    )
)


@dataclass(frozen=True)
class Redactor:
    rules: tuple[tuple[str, bool, str], ...]

    def __call__(self, text: str) -> str:
        for find, is_pattern, replacement in self.rules:
            # A function, so that a backslash in the replacement is only a backslash.
            text = (
                compiled(find).sub(lambda _, to=replacement: to, text)
                if is_pattern
                else text.replace(find, replacement)
            )
        return text

    def everywhere(self, value: Any) -> Any:
        """Every text in some JSON, but for the caller's own ids. Search terms, being bits of words, are left out."""
        if not self.rules or not isinstance(value, str | list | dict):
            return value
        if isinstance(value, dict):
            return {
                k: v if k == "id" or k.endswith(("_id", "_ids")) else self.everywhere(v)
                for k, v in value.items()
                if k != "terms"
            }
        return self(value) if isinstance(value, str) else [self.everywhere(item) for item in value]


def redactor(workspace_id: int) -> Redactor:
    """Patterns first, then the longest words, so that a short one cannot break up a longer secret."""
    return Redactor(
        tuple(sorted(_rules_of(workspace_id), key=lambda rule: (not rule[1], -len(rule[0]), rule)))
    )
