"""Compares what the service accepted with what it logged, delivered and stored. Pure."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

FOLLOWED = "mira"
_ENDS = ("reply.completed", "reply.cancelled", "reply.expired", "reply.failed")


@dataclass
class Evidence:
    # By conversation, in the order that they were accepted: (id, text).
    messages: dict = field(default_factory=lambda: defaultdict(list))
    # By reply id: its chunks' texts, and the message that it answered.
    replies: dict = field(default_factory=dict)
    answered: dict = field(default_factory=dict)
    # Replies whose cancel had to be repeated, so that its first answer may have been lost.
    unconfirmed: set = field(default_factory=set)
    # What the API said that it had cancelled, with the `seq` that no chunk may pass, if it gave one.
    receipts: dict = field(default_factory=dict)
    # The log as read at the end, and as each outlet gave it.
    log: list = field(default_factory=list)
    socket: list = field(default_factory=list)
    consumer: list = field(default_factory=list)
    webhook: list = field(default_factory=list)
    transcripts: dict = field(default_factory=dict)

    def consumers_share(self):
        return [event for event in self.log if event["character_id"] == FOLLOWED]


def violations(evidence):
    return [*_log(evidence), *_replies(evidence), *_transcripts(evidence), *_outlets(evidence)]


def _log(evidence):
    if [event["seq"] for event in evidence.log] != list(range(1, len(evidence.log) + 1)):
        yield "log: its numbers have a gap or a repeat"
    for event in evidence.log:
        if event["type"] == "reply.chunk" and _time(event["at"]) < _time(event["data"]["due_at"]):
            yield f"early: event {event['seq']}"


def _replies(evidence):
    by_reply = _grouped(evidence.log, lambda e: e["data"]["reply_id"])
    for ref in by_reply.keys() - evidence.replies.keys():
        yield f"unknown: {ref} was never accepted"
    for ref, planned in evidence.replies.items():
        chunks = [event for event in by_reply[ref] if event["type"] == "reply.chunk"]
        ends = [event for event in by_reply[ref] if event["type"] in _ENDS]
        if [(c["data"]["index"], c["data"]["text"]) for c in chunks] != list(enumerate(planned))[
            : len(chunks)
        ]:
            yield f"order: {ref} has a chunk twice, out of order or changed"
        if len(ends) != 1:
            yield f"end: {ref} ends {len(ends)} times"
            continue
        limit = min(ends[0]["seq"], evidence.receipts.get(ref) or ends[0]["seq"])
        if (
            any(chunk["seq"] > limit for chunk in chunks)
            or by_reply[ref][-1] != ends[0]
            or ends[0]["data"]["sent"] != len(chunks)
        ):
            yield f"late: an event of {ref} follows its end"
        is_cancelled = ends[0]["type"] == "reply.cancelled"
        if len(chunks) < len(planned) and not (
            is_cancelled and (ref in evidence.receipts or ref in evidence.unconfirmed)
        ):
            yield f"lost: {ref} lacks chunks, and nobody stopped it"
        if ref in evidence.receipts and not is_cancelled:
            yield f"receipt: {ref} was said to be cancelled, and was not"


def _transcripts(evidence):
    logged = _grouped((e for e in evidence.log if e["type"] == "reply.chunk"), lambda e: e["conversation_id"])
    for ref, accepted in evidence.messages.items():
        transcript = evidence.transcripts[ref]
        if [(m["id"], m["text"]) for m in transcript if m["role"] == "user"] != accepted:
            yield f"message: {ref} has lost, repeated or moved one"
        sent = [(m["id"], m["text"]) for m in transcript if m["role"] == "character"]
        if sent != [(event["data"]["message_id"], event["data"]["text"]) for event in logged[ref]]:
            yield f"transcript: {ref} differs from the events"
        latest = None
        for message in transcript:
            if message["role"] == "user":
                latest = message["id"]
            elif evidence.answered.get(message["reply_id"]) != latest:
                yield f"talked over: {message['reply_id']} went on after the user's next message"


def _outlets(evidence):
    if evidence.socket != evidence.log:
        yield "socket: it differs from the log"
    # A named consumer, of one character, gets again what it has not acknowledged.
    if list({e["seq"]: e for e in evidence.consumer}.values()) != evidence.consumers_share():
        yield "consumer: it lacks events, or has them out of order"
    # A webhook may repeat itself, and keeps order only within a conversation.
    firsts = {event["seq"]: event for event in evidence.webhook}.values()
    if _grouped(firsts, lambda e: e["conversation_id"]) != _grouped(
        evidence.log, lambda e: e["conversation_id"]
    ):
        yield "webhook: it lacks events, or has them out of order"


def _grouped(events, key):
    groups = defaultdict(list)
    for event in events:
        groups[key(event)].append(event)
    return groups


def _time(text):
    return datetime.fromisoformat(text)
