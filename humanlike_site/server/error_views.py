"""What fails outside any view still gets the one error shape."""

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.views import defaults

from memory.core.api.problems import SERVER_ERROR, respond
from memory.core.errors import Problem, Reason


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return respond(
            Problem.at("Host", "Is not allowed. The operator can add it to HUMANLIKE_ALLOWED_HOSTS.")
        )
    return respond(Problem(Reason.INVALID, f"The request is malformed: {exception}"))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/admin/"):
        return defaults.page_not_found(request, exception)
    hint = "Paths have no trailing slash." if request.path.endswith("/") else "/api/docs lists them."
    return respond(Problem(Reason.NOT_FOUND, f"There is no such route. {hint}"))


def server_error(request: HttpRequest) -> HttpResponse:
    return defaults.server_error(request) if request.path.startswith("/admin/") else respond(SERVER_ERROR)
