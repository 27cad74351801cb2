import pytest

from tests.clients import steady
from tests.faults.checker import Evidence, violations


@pytest.fixture
def evidence(chat, clock, events):
    """Of a real reply that is interrupted after two of its three chunks."""
    chat.say("Hi", message_id="m0")
    chat.reply(["a", "b", "c"], reply_id="r", pacing=steady())
    clock.run(2.5)
    chat.say("Stop", message_id="m1")
    accepted = {"messages": {"c1": [("m0", "Hi"), ("m1", "Stop")]}, "replies": {"r": ["a", "b", "c"]}}
    stopped = {"answered": {"r": "m0"}, "receipts": {"r": None}}
    return Evidence(
        **accepted,
        **stopped,
        log=events(),
        socket=events(),
        consumer=events(),
        webhook=events() * 2,
        transcripts={"c1": chat.messages()},
    )


FAULTS = {
    "log": lambda seen: seen.log.pop(0),
    "order": lambda seen: seen.log.insert(2, seen.log[1]),
    "end": lambda seen: seen.log.pop(),
    "late": lambda seen: seen.receipts.update(r=2),
    "lost": lambda seen: seen.receipts.clear(),
    "early": lambda seen: seen.log[1].update(at="2020-01-01T00:00:00Z"),
    "message": lambda seen: seen.transcripts["c1"].pop(),
    "transcript": lambda seen: seen.transcripts["c1"].pop(1),
    "talked over": lambda seen: seen.transcripts["c1"].append(seen.transcripts["c1"].pop(2)),
    "socket": lambda seen: seen.socket.pop(2),
    "consumer": lambda seen: seen.consumer.pop(2),
    "webhook": lambda seen: seen.webhook.reverse(),
    "answers": lambda seen: seen.awaited.add(("a0", "m0")),
    "import": lambda seen: seen.counts_while_importing.append(7),
    "erasure": lambda seen: seen.erased.update(c1=0),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_the_checker_passes_a_true_record_and_sees_each_kind_of_fault(evidence, kind):
    assert violations(evidence) == []
    FAULTS[kind](evidence)
    assert kind in [line.partition(":")[0] for line in violations(evidence)]
