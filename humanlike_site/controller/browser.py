"""Calls the admin's own views as a key, with no HTTP and no rendering."""

from dataclasses import replace
from html import unescape
from io import BytesIO
from typing import Any
from urllib.parse import unquote, urlencode, urljoin, urlsplit

from django.contrib import admin
from django.contrib.messages import get_messages
from django.contrib.messages.storage.base import BaseStorage
from django.core.exceptions import PermissionDenied, SuspiciousOperation
from django.core.handlers.wsgi import WSGIRequest
from django.http import Http404
from django.urls import resolve
from django.utils.html import strip_tags

from memory.core.access.models import ApiKey, Right
from memory.core.access.rights import Access
from memory.core.errors import Problem, Reason

Form = dict[str, list[str]]


class _Notes(BaseStorage):
    def _get(self, *args: Any, **kwargs: Any) -> tuple[list[Any], bool]:
        return [], True


def operable() -> list[Any]:
    """Admins on our base class, less those that give or show access."""
    return [page for page in admin.site._registry.values() if getattr(page, "operable", False)]


class Browser:
    def __init__(self, key: ApiKey) -> None:
        # `curate` is the right to do in the admin what a curator does, within the key's reach.
        self.access = replace(Access.of_key(key), rights=frozenset(Right.values), via="agent")
        self.user: Any = key.user
        self.user.is_active = self.user.is_staff = True  # Only here: it is never saved.
        vars(self.user)["_perm_cache"] = {
            f"{page.opts.app_label}.{verb}_{page.opts.model_name}"
            for page in operable()
            for verb in ("view", "add", "change", "delete")
        }
        self.notes: list[dict[str, str]] = []

    def visit(self, url: str, form: Form | None = None) -> tuple[str, Any, WSGIRequest]:
        """Follows redirects. Returns where it ended, the unrendered response, and its request."""
        for _ in range(5):
            request = self._request(url, form)
            response = self._respond(request)
            self.notes += [
                {"level": note.level_tag, "text": unescape(strip_tags(str(note)))}
                for note in get_messages(request)
            ]
            if response.status_code != 302:
                if not getattr(response, "context_data", None):
                    raise Problem(Reason.NOT_FOUND, f"{request.path} is not a page.")
                return url, response, request
            if form is None and any(note["level"] == "warning" for note in self.notes):
                raise Problem(Reason.NOT_FOUND, self.notes[-1]["text"])  # How the admin says "no such row".
            if response["Location"].endswith("?e=1"):  # How it says "no such filter".
                raise Problem.at("payload", "That list has no such filter or value.")
            url, form = urljoin(url, response["Location"]), None
        raise Problem(Reason.NOT_FOUND, f"{url} keeps redirecting.")

    def _request(self, url: str, form: Form | None) -> WSGIRequest:
        parts, body = urlsplit(url), urlencode(form or {}, doseq=True).encode()
        if parts.netloc or parts.scheme or not parts.path.startswith("/admin/"):
            raise Problem.at("payload", "Must be a path that starts with /admin/.")
        path = parts.path if parts.path.endswith("/") else f"{parts.path}/"
        request: Any = WSGIRequest(
            {
                "REQUEST_METHOD": "GET" if form is None else "POST",
                "PATH_INFO": unquote(path).encode().decode("latin-1"),
                "QUERY_STRING": parts.query.encode().decode("latin-1"),
                "CONTENT_TYPE": "application/x-www-form-urlencoded",
                "CONTENT_LENGTH": len(body),
                "HTTP_HOST": "localhost",
                "wsgi.input": BytesIO(body),
                "wsgi.url_scheme": "http",
            }
        )
        request.user, request.access, request.session, request.is_agent = self.user, self.access, {}, True
        # The caller gave a bearer key, which no other site can make a browser send.
        request._messages, request._dont_enforce_csrf_checks = _Notes(request), True
        return request  # type: ignore[no-any-return]

    def _respond(self, request: WSGIRequest) -> Any:
        prefixes = tuple(f"/admin/{page.opts.app_label}/{page.opts.model_name}/" for page in operable())
        if request.path != "/admin/" and not request.path.startswith(prefixes):
            raise Problem(Reason.FORBIDDEN, f"{request.path} is not a page that an agent may open.")
        try:
            request.resolver_match = match = resolve(request.path_info)
            return match.func(request, *match.args, **match.kwargs)
        except PermissionDenied:
            raise Problem(Reason.FORBIDDEN, f"This key may not do that at {request.path}.") from None
        except Http404:
            raise Problem(
                Reason.NOT_FOUND, f"There is no page at {request.path} within this key's reach."
            ) from None
        except SuspiciousOperation as error:
            raise Problem.at("payload", str(error)) from None
