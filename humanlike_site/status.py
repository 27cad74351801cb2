from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memory.api.asgi import problem_from
from memory.api.problems import respond
from memory.api.views import View, operation


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Exception as error:
        return respond(problem_from(error))
    return JsonResponse({"status": "ok"})


class EmbeddingsOut(serializers.Serializer):
    model = serializers.CharField(allow_null=True)
    state = serializers.ChoiceField(["loading", "ready", "off", "unavailable"])
    pending = serializers.IntegerField()


class ExtractionOut(serializers.Serializer):
    pending = serializers.IntegerField()


class StatusOut(serializers.Serializer):
    embeddings = EmbeddingsOut()
    extraction = ExtractionOut()


class StatusView(View):
    @operation("get_status", None, {200: StatusOut})
    def get(self, request: Request) -> Response:
        """How much background work this workspace is waiting for."""
        return Response(
            {"embeddings": {"model": None, "state": "off", "pending": 0}, "extraction": {"pending": 0}}
        )
