from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import F

from humanlike_site.controller.models import Tab
from memory.core.access.models import ApiKey, Right
from memory.core.access.rights import Access
from memory.core.errors import Problem
from memory.refs import new_ref

_KEPT_FOR = timedelta(days=1)
_MOST_TABS = 100


def open_tab(access: Access, ref: str | None = None, new: bool = False) -> Tab:
    """The tab of that id, or a new one, or the key's default."""
    access.require(Right.CURATE)
    assert access.key_id
    tabs = Tab.objects.filter(key=access.key_id).select_related("key__user")
    if ref:
        if tab := tabs.filter(ref=ref).first():
            return tab
        raise Problem.missing("tab", ref)
    if not new:
        return tabs.get_or_create(key_id=access.key_id, is_default=True, defaults={"ref": new_ref("tab")})[0]
    least_used = tabs.filter(is_default=False).order_by("-used_at").values_list("pk", flat=True)[_MOST_TABS:]
    Tab.objects.filter(pk__in=list(least_used)).delete()
    return Tab.objects.create(key_id=access.key_id, ref=new_ref("tab"))


def clear_tabs(workspace_id: int, characters: Collection[str]) -> None:
    """After an erasure: any draft, search or message of a key that reaches these characters may quote it."""
    keys = [
        key.pk
        for key in ApiKey.objects.filter(workspace=workspace_id)
        if (reach := Access.of_key(key).characters) is None or not reach.isdisjoint(characters)
    ]
    blank = {name: getattr(Tab(), name) for name in ("url", "draft", "errors", "actions", "opened", "posted")}
    why = [{"level": "warning", "text": "This tab was reset, because a user was erased."}]
    Tab.objects.filter(key__in=keys).update(
        **blank, messages=why, version=F("version") + 1, visits=F("visits") + 1
    )


def sweep(now: datetime) -> None:
    Tab.objects.filter(used_at__lt=now - _KEPT_FOR, paused=False).delete()
