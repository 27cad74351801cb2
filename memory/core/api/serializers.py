"""The base of every serializer that reads a request."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail

from memory.core import limits


class StrictSerializer(serializers.Serializer):
    """An object with no fields but its own, so a misspelt one cannot be silently ignored."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            known = [field.field_name or "" for field in self._writable_fields]
            if unknown := [name for name in data if name not in known][:20]:
                hint = f"Known here: {', '.join(known)}." if known else "None is taken here."
                detail = ErrorDetail(f"Unknown field. {hint}", "unknown")
                raise serializers.ValidationError({name[:200]: [detail] for name in unknown})
        return super().to_internal_value(data)


class PageQuery(StrictSerializer):
    limit = serializers.IntegerField(min_value=1, max_value=limits.PAGE_SIZE, default=100)
    offset = serializers.IntegerField(min_value=0, max_value=2**31, default=0)
