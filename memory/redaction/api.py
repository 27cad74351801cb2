from rest_framework.request import Request
from rest_framework.response import Response

from memory.core import limits
from memory.core.access.models import Right
from memory.core.api.fields import Dict, List, Name, Text
from memory.core.api.serializers import StrictSerializer
from memory.core.api.views import View, operation
from memory.redaction.models import Redaction
from memory.redaction.services import replace_rules, require_whole_workspace


class Redactions(StrictSerializer):
    patterns = List(
        child=Text(max_length=1000),
        max_length=limits.REDACTIONS,
        default=list,
        help_text="RE2. A match becomes [REDACTED].",
    )
    replacements = Dict(
        child=Name(), max_length=limits.REDACTIONS, default=dict, help_text="Exact text, and what it becomes."
    )


class RedactionsView(View):
    tag = "redaction"

    @operation("get_redactions", Right.CURATE, {200: Redactions})
    def get(self, request: Request) -> Response:
        require_whole_workspace(self.access)
        return self._rules()

    @operation(
        "put_redactions",
        Right.CURATE,
        {200: Redactions},
        body=Redactions,
        example={"patterns": [r"\b1\d{10}\b"], "replacements": {"Project Falcon": "the project"}},
    )
    def put(self, request: Request) -> Response:
        """Replaces the workspace's rules. They apply to everything that leaves for a model."""
        replace_rules(self.access, **self.body)
        return self._rules()

    def _rules(self) -> Response:
        rules = list(self.access.scope(Redaction.objects.order_by("pk")))
        replacements = {rule.find: rule.replacement for rule in rules if not rule.is_pattern}
        return Response(
            {"patterns": [rule.find for rule in rules if rule.is_pattern], "replacements": replacements}
        )
