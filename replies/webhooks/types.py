"""What the services take."""

from typing import TypedDict


class WebhookValues(TypedDict, total=False):
    url: str
    # None is every character that the key reaches.
    character: str | None
    enabled: bool
