from typing import Any

from drf_spectacular.openapi import AutoSchema as BaseAutoSchema

from memory.core.api.serializers import StrictSerializer


class AutoSchema(BaseAutoSchema):
    def get_auth(self) -> list[Any]:
        return [{"key": []}]

    def get_tags(self) -> list[str]:
        return [tag] if (tag := getattr(self.view, "tag", "")) else super().get_tags()

    def _get_serializer_name(self, serializer: Any, direction: Any, bypass_extensions: bool = False) -> str:
        return str(super()._get_serializer_name(serializer, direction, bypass_extensions)).removesuffix("Out")

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)
        if isinstance(serializer, StrictSerializer) and direction == "request":
            schema["additionalProperties"] = False
        return schema
