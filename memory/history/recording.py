"""Snapshots of a memory or a relationship, and the rows that keep them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.utils import timezone

from memory.core.access.rights import Access
from memory.core.api.fields import rfc3339
from memory.history.models import Change, Tracked
from memory.refs import new_ref

State = dict[str, Any]
# What no one edits: whose it is, and what the service counts.
_UNTRACKED = frozenset(
    "id document character ref kind person group slot value label stands_alone "
    "batch created_at updated_at accessed_at access_count".split()
)


def state_of(subject: Tracked) -> State:
    values = {
        f.attname: getattr(subject, f.attname)
        for f in subject._meta.concrete_fields
        if f.name not in _UNTRACKED
    }
    return {name: rfc3339(value) if isinstance(value, datetime) else value for name, value in values.items()}


def values_of(subject: Tracked, state: State) -> State:
    fields = [field for field in subject._meta.concrete_fields if field.attname in state]
    return {field.attname: field.to_python(state[field.attname]) for field in fields}


def record(
    access: Access, subject: Tracked, before: State | None, reason: str = "", undoing: bool = False
) -> None:
    change_of(access, subject, before, reason, undoing).save()


def change_of(
    access: Access, subject: Tracked, before: State | None, reason: str = "", undoing: bool = False
) -> Change:
    action = (
        Change.Action.DELETE if subject.deleted else Change.Action.UPDATE if before else Change.Action.CREATE
    )
    change = Change(
        character_id=subject.character_id,
        ref=new_ref("chg"),
        action=Change.Action.UNDO if undoing else action,
        actor=access.actor,
        via=access.via,
        reason=reason,
        before=before,
        after=state_of(subject),
    )
    setattr(change, str(subject._meta.model_name), subject)
    return change


def apply(subject: Tracked, values: Mapping[str, object]) -> State | None:
    """Sets the values without saving. Returns the state that they replaced, or None if nothing changed."""
    before = state_of(subject)
    for name, value in values.items():
        setattr(subject, name, value)
    if state_of(subject) == before:
        return None
    subject.updated_at = timezone.now()
    return before
