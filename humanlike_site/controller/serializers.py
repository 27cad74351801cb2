from typing import Any

from rest_framework import serializers

from humanlike_site.controller.session import DIRECTIONS
from memory.core import limits
from memory.core.api.fields import Choice, Flag, Integer, Ref, Text
from memory.core.api.serializers import StrictSerializer

ACTIONS = [
    "click",
    "input_text",
    "select",
    "toggle",
    "navigate",
    "open",
    "ai.query",
    "ai.dump",
    "ai.reset",
    "ai.script",
]
_ANY: dict[str, Any] = {"required": False, "allow_null": True}


class TabQuery(StrictSerializer):
    tab = Ref(required=False, help_text="Resumes a tab. Left out: the key's default.")
    format = Choice(["json", "text"], default="json")


class InspectIn(StrictSerializer):
    pass


class FindIn(StrictSerializer):
    selector = Text(max_length=2000)


class QueryIn(StrictSerializer):
    component_id = Text(max_length=200, required=False)
    component_type = Text(max_length=200, required=False)
    selector = Text(max_length=2000, required=False)
    state_key = Text(max_length=200, required=False)
    value = serializers.JSONField(**_ANY)


class WaitIn(FindIn):
    state_key = Text(max_length=200, required=False, help_text="Left out: waits for a visible match.")
    equals = serializers.JSONField(**_ANY)
    timeout_ms = Integer(min_value=0, max_value=60_000, default=5000)


class _DumpIn(StrictSerializer):
    format = Choice(["json", "yaml"], default="json")


class DispatchIn(StrictSerializer):
    type = Choice(ACTIONS)
    target = Text(max_length=200, required=False, help_text="A component's id. Left out: the focused one.")
    payload = serializers.JSONField(help_text="The text, option, direction, path or operations.", **_ANY)
    if_version = Integer(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        kind, payload = attrs["type"], attrs.get("payload")
        if kind == "ai.dump" and isinstance(payload, str):
            payload = {"format": payload}
        if kind == "ai.script" and isinstance(payload, list):
            payload = {"operations": payload}
        if kind == "open" and payload is None:
            payload = attrs.get("target")
        checks: dict[str, Any] = {
            "navigate": Choice(DIRECTIONS),
            "toggle": Flag(allow_null=True),
            "click": Flag(allow_null=True),
            "open": Text(max_length=4000),
            "input_text": serializers.CharField(
                max_length=limits.CHAPTER_LENGTH, allow_blank=True, allow_null=True, trim_whitespace=False
            ),
            "ai.query": QueryIn(allow_null=True),
            "ai.dump": _DumpIn(allow_null=True),
            "ai.script": ExecuteIn(),
        }
        try:
            return attrs | {"payload": checks[kind].run_validation(payload)} if kind in checks else attrs
        except serializers.ValidationError as error:
            raise serializers.ValidationError({"payload": error.detail}) from None


class _Waiting(StrictSerializer):
    wait = WaitIn()


class _Operation(serializers.DictField):
    def to_internal_value(self, data: Any) -> Any:
        return (_Waiting() if isinstance(data, dict) and "wait" in data else DispatchIn()).run_validation(
            data
        )


class ExecuteIn(StrictSerializer):
    operations = serializers.ListField(
        child=_Operation(), max_length=200, help_text='Dispatch bodies, or {"wait": {…}}.'
    )
