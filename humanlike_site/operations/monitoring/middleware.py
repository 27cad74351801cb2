import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from humanlike_site.server.bridge import ARRIVED
from memory.core import metrics

Handler = Callable[[HttpRequest], HttpResponse]
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}


def measure(handle: Handler) -> Handler:
    def measured(request: HttpRequest) -> HttpResponse:
        began = request.META.get(ARRIVED) or time.perf_counter()
        response = handle(request)
        # The pattern, since a path holds ids.
        match, route = request.resolver_match, "other"
        if match and request.method in _METHODS:
            route = (
                "admin"
                if match.namespace == "admin"
                else f"{request.method} /{match.route.replace('str:', '')}"
            )
        metrics.REQUESTS.labels(route, response.status_code).inc()
        metrics.REQUEST_SECONDS.labels(route).observe(time.perf_counter() - began)
        return response

    return measured
