from collections.abc import Iterable, Iterator, Mapping

from django.core.exceptions import ValidationError
from django.db import transaction

from memory.core.access.models import Right
from memory.core.access.rights import Access
from memory.core.errors import Problem, Reason
from memory.redaction.models import Redaction, check_together


def require_whole_workspace(access: Access) -> None:
    """The rules spell out the secrets, and hold for every character and novel."""
    access.require(Right.CURATE)
    if access.characters is not None:
        raise Problem(Reason.FORBIDDEN, "Redactions need a key for the whole workspace.")


@transaction.atomic
def replace_rules(access: Access, patterns: Iterable[str], replacements: Mapping[str, str]) -> None:
    require_whole_workspace(access)
    rules = {f"patterns[{n}]": Redaction(find=pattern, is_pattern=True) for n, pattern in enumerate(patterns)}
    rules |= {
        f"replacements.{find}": Redaction(find=find, replacement=to) for find, to in replacements.items()
    }
    try:
        check_together(_cleaned(rules))
    except ValueError as error:
        raise Problem.at("body", str(error)) from None
    for rule in rules.values():
        rule.workspace_id = access.workspace_id
    access.scope(Redaction.objects.all()).delete()
    Redaction.objects.bulk_create(rules.values())


def _cleaned(rules: Mapping[str, Redaction]) -> Iterator[Redaction]:
    for field, rule in rules.items():
        try:
            rule.full_clean(exclude=["workspace"])
        except ValidationError as error:
            raise Problem.at(field[:100], error.messages[0]) from None
        yield rule
