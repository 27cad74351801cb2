from collections.abc import Iterator

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from prometheus_client import generate_latest
from prometheus_client.core import Metric

from humanlike_site.operations.monitoring import gauges, totals
from memory.core.access.keys import admit
from memory.core.access.models import Right, Workspace
from memory.core.api.asgi import problem_from
from memory.core.api.problems import respond
from memory.core.errors import Problem, Reason


class _Installation:
    def collect(self) -> Iterator[Metric]:
        gathered = totals.gather()
        if settings.REDIS_URL:
            yield gauges.gauge("redis_up", "Without Redis, the counters are left out.", bool(gathered))
        if gathered:
            yield from gathered[0]
            yield from gauges.of_processes(gathered[1])
        yield from gauges.stored()


@csrf_exempt
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        access = admit(request.META.get("HTTP_AUTHORIZATION", ""))
        access.require(Right.READ)
        only = settings.HUMANLIKE_METRICS_WORKSPACE
        if access.characters is not None or (
            only and Workspace.objects.get(pk=access.workspace_id).name != only
        ):
            raise Problem(
                Reason.FORBIDDEN,
                "The metrics are about the whole installation, and this key's reach is less.",
            )
        if request.method not in ("GET", "HEAD"):
            raise Problem(Reason.METHOD_NOT_ALLOWED, "Use GET.")
        return HttpResponse(
            generate_latest(_Installation()), content_type="text/plain; version=0.0.4; charset=utf-8"
        )
    except Exception as error:
        return respond(problem_from(error))
