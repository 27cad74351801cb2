"""Two web processes and two workers, with nothing in common but PostgreSQL, Redis and the secret key."""

import os
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed

from tests.clients import steady
from tests.service import PATIENCE, LiveApi, Service, chunk_texts, receive_until, until

pytestmark = pytest.mark.skipif("TEST_DATABASE_URL" not in os.environ, reason="Needs .ci/with-services.")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    settings = {"HUMANLIKE_SECRET_KEY": "shared", "HUMANLIKE_RATE_LIMIT": "500/hour"}
    with Service(tmp_path_factory.mktemp("pair"), **settings) as one, one.start().beside("other") as other:

        def both(name):
            api = one.api(name)
            return api, LiveApi(other, api.key)

        yield SimpleNamespace(one=one, other=other, both=both)


def test_a_write_through_one_is_recalled_through_the_other_at_once(pair, name):
    here, there = (api.chat(character=name) for api in pair.both(name))
    for number in range(10):
        here.say(f"Parcel p{number}x has come", message_id=number)
        assert there.recalled(f"p{number}x")[0] == f"Parcel p{number}x has come"
        here, there = there, here
    here.api.delete(f"{here.path}/messages/3")
    assert not any("p3x" in text for text in there.recalled("p3x"))


def test_events_and_a_revocation_reach_the_other_and_either_counts_all(pair, name):
    here, there = pair.both(name)
    before = there.metrics().get(("events_total", "reply.chunk"), 0)
    with there.socket() as socket:
        here.chat(character=name).say("Hi")
        here.chat(character=name).reply(["One", "Two", "Three"], pacing=steady(50, 50))
        assert chunk_texts(receive_until(socket, "reply.completed")) == ["One", "Two", "Three"]
        for api in (here, there):
            until(lambda api=api: api.metrics().get(("events_total", "reply.chunk")) == before + 3)
        assert (there.metrics()["processes", "web"], there.metrics()["processes", "worker"]) == (2, 2)
        assert pair.one.run("key", "revoke", name).returncode == 0
        with pytest.raises(ConnectionClosed, match="4401"):
            socket.recv(PATIENCE)


def test_an_agents_tab_a_login_and_a_rate_limit_hold_on_both(pair, name):
    here, there = pair.both(name)
    here.post("/ai/dispatch", {"type": "open", "payload": "/admin/memory/character/"})
    assert there.get("/ai/inspect")["url"] == "/admin/memory/character/"
    pair.other.http.cookies = pair.one.log_in().cookies
    assert pair.other.http.get("/admin/").status_code == 200
    statuses = [api.raw("GET", "/api/v1/characters").status_code for _ in range(255) for api in (here, there)]
    assert statuses.count(200) == 498
