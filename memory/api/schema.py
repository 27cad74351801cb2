from typing import Any

from drf_spectacular.openapi import AutoSchema as BaseAutoSchema

from memory.api.fields import Shape


class AutoSchema(BaseAutoSchema):
    def get_auth(self) -> list[Any]:
        return [{"key": []}]

    def get_tags(self) -> list[str]:
        """Routes are grouped by the package that their view lives in."""
        return [type(self.view).__module__.split(".")[1]]

    def _get_serializer_name(self, serializer: Any, direction: Any, bypass_extensions: bool = False) -> str:
        return str(super()._get_serializer_name(serializer, direction, bypass_extensions)).removesuffix("Out")

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)
        if isinstance(serializer, Shape) and direction == "request":
            schema["additionalProperties"] = False
        return schema
