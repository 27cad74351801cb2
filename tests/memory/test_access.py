import json
from datetime import timedelta

import pytest
from django.utils import timezone
from rest_framework.response import Response
from rest_framework.views import APIView

from memory.core.access.models import ApiKey
from tests.clients import Api


def test_no_key_or_a_wrong_one_is_401(client, db):
    assert client.get("/api/v1/characters").status_code == 401
    assert Api("hl_wrong").get("/api/v1/characters", 401)["reason"] == "unauthenticated"
    assert client.get("/healthz").status_code == 200


def test_a_key_is_stored_hashed(api):
    assert api.key[12:] not in repr(list(ApiKey.objects.values()))


def test_a_key_expires(make_api, clock):
    api = make_api(expires_at=timezone.now() + timedelta(days=1))
    api.get("/api/v1/status")
    clock.skip(days=1)
    assert "expired" in api.get("/api/v1/status", 401)["message"]


def test_a_missing_right_is_403(make_api):
    make_api(rights=["read"]).chat().say("hi", 403)
    writer = make_api(rights=["write"])
    assert writer.chat().say("hi")["context"] is None
    writer.chat().say("hi", 403, context={})
    writer.get(f"{writer.chat().path}/messages", 403)


@pytest.mark.parametrize("outsider", [{"workspace": "other"}, {"characters": ["someone"]}])
def test_what_is_out_of_reach_does_not_exist(make_api, chat, outsider):
    chat.say("private", message_id="m")
    reply = chat.reply("hello", reply_id="r")
    stranger = make_api(**outsider)
    for method, path, body in [
        ("GET", "", None),
        ("DELETE", "", None),
        ("GET", "/messages", None),
        ("PATCH", "/messages/m", {"text": "x"}),
        ("DELETE", "/messages/m", None),
        ("POST", "/recall", {"query": "private"}),
        ("POST", "/context", {}),
        ("POST", "/replies", {"text": "x"}),
        ("GET", "/replies/r", None),
        ("DELETE", "/replies/r", None),
        ("POST", "/cancel", None),
    ]:
        assert stranger.call(method, chat.path + path, body, 404)["reason"] == "not_found"
    assert stranger.get("/api/v1/characters")["total"] == 0
    assert (chat.texts(), chat.state_of(reply)) == (["private"], "scheduled")


def test_the_same_ids_in_two_workspaces_are_two_things(make_api, chat):
    chat.say("a pelican")
    twin = make_api("other").chat()
    twin.say("hello")
    assert twin.recalled("pelican") == []


def test_a_key_that_only_writes_reads_nothing_back(api, chat, make_api):
    api.character(persona="private")
    chat.say("hi")
    chat.reply("private", reply_id="r")
    writer = make_api(rights=["write"])
    assert writer.patch("/api/v1/characters/mira", {}) == {"id": "mira"}
    assert writer.chat().reply("x", reply_id="r") == {"id": "r", "state": "scheduled"}


def test_a_plain_drf_view_is_closed_to_everyone(rf, api):
    class Forgotten(APIView):
        def get(self, request):
            return Response({"secret": 1})

    for headers in ({}, api.headers):
        response = Forgotten.as_view()(rf.get("/", headers=headers))
        assert response.status_code == 403
        assert json.loads(response.content)["reason"] == "forbidden"
