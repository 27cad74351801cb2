"""`/ws/events`: one event a frame, in order."""

import asyncio
import json
import logging
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.db import Error as DatabaseError
from uvicorn.protocols.utils import ClientDisconnected

from memory.core.api.asgi import first_of, problem_from, send_problem
from memory.core.api.parser import parse_json
from memory.core.db.threads import in_thread
from memory.core.errors import Problem
from replies.events.consumers import LEASE, ConsumerLease
from replies.events.feed import Feed, following
from replies.events.reader import Reader, StreamQuery, Subscription

logger = logging.getLogger(__name__)


class EventSocket(AsyncWebsocketConsumer):
    # The workspace's feed listens to the channel layer, so that each socket need not.
    channel_layer_alias = ""
    _streaming: asyncio.Task[None] | None = None
    _lease: ConsumerLease | None = None
    _sent = _acknowledged = 0

    async def connect(self) -> None:
        try:
            self._subscription = await in_thread(Subscription.of, dict(self.scope), StreamQuery)
        except Exception as error:
            await send_problem(self.base_send, problem_from(error), "websocket")
            return
        try:
            # Before the handshake ends, so that "from now" includes whatever the client does next.
            if "consumer" in self._subscription.query:
                self._lease = await in_thread(ConsumerLease, self._subscription)
            cursor = self._lease.cursor if self._lease else await in_thread(self._subscription.start)
            if self._lease:
                await self._lease.try_acquire()
        except Exception as error:
            await self.accept()
            await self._fail(error)
            return
        self._sent = self._acknowledged = cursor
        await self.accept()
        self._streaming = asyncio.create_task(self._stream(cursor))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            seq = self._acknowledgement(parse_json(bytes_data or (text_data or "").encode()))
            self._acknowledged = max(self._acknowledged, seq)
            if self._lease:
                await in_thread(self._lease.acknowledge, seq)
        except Exception as error:
            await self._fail(error)

    async def disconnect(self, code: int) -> None:
        if self._streaming:
            self._streaming.cancel()
            await asyncio.wait([self._streaming])
        if self._lease:
            try:
                await in_thread(self._lease.release)
            except DatabaseError as error:
                logger.warning("Cannot release a consumer, so its lease will run out: %s", error)

    def _acknowledgement(self, frame: Any) -> int:
        if not isinstance(frame, dict) or set(frame) != {"ack"} or type(frame["ack"]) is not int:
            raise Problem.at("ack", 'The only frame to send is {"ack": SEQ}.')
        if not 0 <= frame["ack"] <= self._sent:
            raise Problem.at("ack", f"This socket was sent nothing past {self._sent}.")
        return frame["ack"]

    async def _stream(self, cursor: int) -> None:
        try:
            async with following(self._subscription.access) as feed:
                if self._lease:
                    await self._stream_in_turn(feed, self._lease)
                else:
                    await self._forward(Reader(self._subscription, feed, cursor))
        except Exception as error:
            await self._fail(error)

    async def _stream_in_turn(self, feed: Feed, lease: ConsumerLease) -> None:
        while True:
            await lease.acquire(feed)
            self._acknowledged = lease.cursor
            self._sent = max(self._sent, lease.cursor)
            reader = Reader(self._subscription, feed, lease.cursor)
            await first_of(self._forward(reader), lease.keep(), self._skip_filtered(reader, lease))

    async def _forward(self, reader: Reader) -> None:
        while True:
            events = await reader.next()
            self._sent = max(self._sent, events[-1]["seq"])
            for event in events:
                await self.send(json.dumps(event, ensure_ascii=False))

    async def _skip_filtered(self, reader: Reader, lease: ConsumerLease) -> None:
        """A quiet character's cursor follows the log, or it would fall off the end of it."""
        while True:
            await asyncio.sleep(LEASE.total_seconds() * 10)
            if self._sent <= self._acknowledged < reader.passed:
                await in_thread(lease.acknowledge, reader.passed)

    async def _fail(self, error: Exception) -> None:
        if isinstance(error, ClientDisconnected):
            return
        problem = problem_from(error)
        if self._streaming and self._streaming is not asyncio.current_task():
            self._streaming.cancel()
        # A close frame has room for 123 bytes of reason.
        await self.close(4000 + problem.reason.status, problem.message.encode()[:123].decode(errors="ignore"))
