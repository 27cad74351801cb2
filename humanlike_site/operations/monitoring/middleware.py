import time
from typing import Any

from asgiref.sync import iscoroutinefunction
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import sync_and_async_middleware

from memory.core import metrics
from memory.core.api.arrival import ARRIVED

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}


@sync_and_async_middleware
def measure(get_response: Any) -> Any:
    def measured(request: HttpRequest) -> HttpResponse:
        began = request.META.get(ARRIVED) or time.perf_counter()
        return _record(request, get_response(request), began)

    async def measured_async(request: HttpRequest) -> HttpResponse:
        began = time.perf_counter()
        return _record(request, await get_response(request), began)

    return measured_async if iscoroutinefunction(get_response) else measured


def _record(request: HttpRequest, response: HttpResponse, began: float) -> HttpResponse:
    # The pattern, since a path holds ids.
    match, route = request.resolver_match, "other"
    if match and request.method in _METHODS:
        route = (
            "admin" if match.namespace == "admin" else f"{request.method} /{match.route.replace('str:', '')}"
        )
    metrics.REQUESTS.labels(route, response.status_code).inc()
    metrics.REQUEST_SECONDS.labels(route).observe(time.perf_counter() - began)
    return response
