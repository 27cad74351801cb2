from typing import Any

from django.http import HttpRequest

from memory.access.scoped_admin import access_of
from memory.embeddings.backlog import pending
from memory.embeddings.current import slot


def dashboard(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    return context | {"embeddings": slot(), "unembedded": pending(access_of(request).workspace_ids)}
