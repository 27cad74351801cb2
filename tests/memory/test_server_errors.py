"""A missing row is a 404, an outage a 503, and a bug a logged 500."""

import json

import pytest
from django.db import connection, transaction
from django.test import Client

from context.conversations.models import Conversation, Message
from context.conversations.services import lock_conversation
from memory.characters.models import Character
from replies.conversations import messages_api


@pytest.fixture
def answer_with(api, chat, monkeypatch):
    """The answer to a request for a message, when this function runs in place of its look-up."""
    chat.say("hi", message_id="1")

    def answer_with(function):
        monkeypatch.setattr(messages_api, "find_message", lambda conversation, ref: function(conversation))
        response = Client(raise_request_exception=False).get(f"{chat.path}/messages/1", headers=api.headers)
        return response.status_code, json.loads(response.content)["reason"]

    return answer_with


def lock_after_deletion(conversation):
    Character.objects.all().delete()
    lock_conversation(conversation)


def reread_after_deletion(conversation):
    Character.objects.all().delete()
    conversation.refresh_from_db()


def follow_after_deletion(conversation):
    message = Message.objects.get()
    Character.objects.all().delete()
    return message.document


@pytest.mark.parametrize("race", [lock_after_deletion, reread_after_deletion, follow_after_deletion])
def test_a_row_that_is_deleted_during_the_request_is_a_404(answer_with, race, caplog):
    assert answer_with(race) == (404, "not_found")
    assert "was deleted" in caplog.text


def wrong_query(conversation):
    return Conversation.objects.get(ref="nowhere")


def unset_relation(conversation):
    return Message().document


def wrong_sql(conversation):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(["1"] * 3000))  # More columns than either database allows.


@pytest.mark.parametrize("bug", [wrong_query, unset_relation, wrong_sql])
def test_a_bug_is_a_500_with_its_traceback_in_the_log(answer_with, bug, caplog):
    assert answer_with(bug) == (500, "server_error")
    assert f"in {bug.__name__}" in caplog.text
