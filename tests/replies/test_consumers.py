"""A consumer belongs to one key."""

import json

import pytest
from websockets.exceptions import ConnectionClosed

from memory.core.access.keys import authenticate, revoke_key
from memory.core.access.models import ApiKey
from memory.core.errors import Problem
from replies.events import log
from replies.events.consumers import ConsumerLease
from replies.events.models import Consumer
from replies.events.reader import Subscription
from tests.clients import steady
from tests.service import PATIENCE, chunk_texts, receive_until, until


def poll(api, **query):
    """Where a poll by this key starts to read."""
    subscription = Subscription(
        authenticate(api.headers["Authorization"]), None, {"consumer": "bot", **query}
    )
    return ConsumerLease(subscription, is_poll=True).cursor


@pytest.fixture
def newest(access, chat, clock):
    chat.say("hi")
    chat.reply(["one", "two"])
    clock.run(30)
    return log.span(access.workspace_id).newest


@pytest.fixture
def revoke(access):
    return lambda api: revoke_key(access, ApiKey.objects.get(prefix=api.key[:11]))


def listed(api):
    return [(consumer["key"], consumer["cursor"]) for consumer in api.get("/api/v1/consumers")["consumers"]]


def test_another_key_can_neither_read_nor_delete_it(api, make_api, newest):
    bot = make_api(rights=["read"])
    poll(bot, after=1)
    with pytest.raises(Problem, match=bot.key[:11]):
        poll(api, after=newest)
    assert api.delete("/api/v1/consumers/bot", 409)["reason"] == "in_use"
    assert poll(bot) == 1
    assert poll(bot, after=2) == 2
    assert listed(api) == [(bot.key[:11], 2)]


@pytest.mark.parametrize("rights", [["read"], ["read", "write"]])
def test_a_released_consumer_keeps_its_place_whoever_comes_first(access, make_api, newest, rights):
    Consumer.objects.create(workspace_id=access.workspace_id, name="bot", cursor=1)
    bot, stranger = make_api(rights=["read"]), make_api(rights=rights)
    assert listed(bot) == [(None, 1)]
    assert poll(stranger, after=newest) == newest
    assert poll(bot) == 1


def test_each_new_key_goes_on_where_the_revoked_one_stopped(make_api, clock, newest, revoke):
    old = make_api()
    poll(old, after=1)
    for cursor in (1, 2, 3):
        clock.skip(hours=1)
        new = make_api()
        with pytest.raises(Problem, match="revoke"):
            poll(new)
        revoke(old)
        assert poll(new) == cursor
        poll(old := new, after=cursor + 1)
    assert listed(old) == [(old.key[:11], 4)]


def test_a_stranger_cannot_spend_the_backlog_between_two_keys(make_api, clock, newest, revoke):
    old, new, stranger = make_api(), make_api(), make_api(rights=["read"])
    poll(old, after=1)
    revoke(old)
    clock.skip(seconds=1)
    poll(stranger, after=newest)
    assert poll(new) == 1


def test_a_second_live_copy_is_logged_and_the_lowest_orphan_wins(
    access, make_api, clock, newest, revoke, caplog
):
    Consumer.objects.create(workspace_id=access.workspace_id, name="bot", cursor=1)
    bot, stranger = make_api(), make_api()
    clock.skip(seconds=1)
    poll(bot, after=2)
    assert "a copy" not in caplog.text
    poll(stranger, after=newest)
    assert bot.key[:11] in caplog.text
    clock.skip(seconds=1)
    revoke(bot)
    revoke(stranger)
    assert poll(make_api()) == 2


def test_a_deleted_consumer_does_not_go_back_to_an_orphan(access, api, newest):
    Consumer.objects.create(workspace_id=access.workspace_id, name="bot", cursor=1)
    poll(api)
    api.delete("/api/v1/consumers/bot", 204)
    assert poll(api) == newest


def test_neither_a_poll_nor_a_socket_moves_another_keys_cursor(service, live, name):
    reader, chat, whose = service.api(name, "--can", "read"), live.chat(character=name), {"character": name}
    reader.poll(consumer="bot", **whose)
    chat.say("hi", context=False)
    reply = chat.reply("kept", pacing=steady(0, 0))
    until(lambda: chat.state_of(reply) == "completed")

    assert live.poll(409, consumer="bot", after=live.poll()["cursor"], **whose)["reason"] == "in_use"
    with live.socket(consumer="bot", **whose) as socket, pytest.raises(ConnectionClosed) as closed:
        socket.recv(PATIENCE)
    assert closed.value.rcvd.code == 4409
    assert closed.value.rcvd.reason.endswith("take over.")

    with reader.socket(consumer="bot", **whose) as socket:
        events = receive_until(socket, "reply.completed")
        assert chunk_texts(events) == ["kept"]
        socket.send(json.dumps({"ack": events[-1]["seq"]}))
        until(lambda: (reader.key[:11], events[-1]["seq"]) in listed(reader))
