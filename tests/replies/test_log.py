import pytest
from django.utils import timezone

from memory.core.errors import Problem
from replies.events import log


def test_a_cursor_outside_the_log_is_refused(access, chat, clock):
    chat.say("hi")
    chat.reply("old")
    clock.run(5)
    clock.skip(days=8)
    chat.reply("new")
    log.prune(timezone.now())
    assert [event["seq"] for event in log.read(access.workspace_id, 3).events] == [4]
    for cursor, cause in ((2, "older"), (5, "ahead")):
        with pytest.raises(Problem, match=cause):
            log.read(access.workspace_id, cursor)


def test_each_workspace_counts_alone(make_api, chat, events):
    for somewhere in (make_api("other").chat(), chat):
        somewhere.say("hi")
        somewhere.reply("hello")
    assert [event["seq"] for event in events()] == [1]
