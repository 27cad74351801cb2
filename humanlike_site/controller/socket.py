"""`/ws/ai`: the controller over JSON-RPC 2.0, with `watch`."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.http import QueryDict

from humanlike_site.controller.agent import METHODS, Agent
from humanlike_site.controller.serializers import TabQuery
from humanlike_site.controller.tabs import open_tab
from humanlike_site.server.notifications import ChangeListener
from memory.core.access.keys import admit, authenticate
from memory.core.api.asgi import authorization_of, check_origin, problem_from, send_problem
from memory.core.api.parser import parse_json
from memory.core.api.views import read_query
from memory.core.db.threads import in_thread
from memory.core.errors import Problem, Reason

_PARSE_ERROR, _INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS, _FAILED = -32700, -32600, -32601, -32602, -32000
_MOST_CALLS = 32
_MOST_IN_A_BATCH = 100


class ControllerSocket(AsyncWebsocketConsumer):
    channel_layer_alias = ""

    async def connect(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._watching: asyncio.Task[None] | None = None
        # Calls run in order, but a wait stands aside, so that a later call can be what it waits for.
        self._in_turn, authorization = asyncio.Lock(), authorization_of(dict(self.scope))
        try:
            check_origin(dict(self.scope))
            query = read_query(TabQuery, QueryDict(self.scope["query_string"]))
            tab = await in_thread(lambda: open_tab(admit(authorization), query.get("tab"), new=True))
        except Exception as error:
            await send_problem(self.base_send, problem_from(error), "websocket")
            return
        self._agent = Agent(authorization, tab.ref, query["format"] == "text")
        await self.accept()
        self._start(self._guard())

    async def disconnect(self, code: int) -> None:
        for task in self._tasks:
            task.cancel()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if len(self._tasks) > _MOST_CALLS:
            await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
        try:
            request = parse_json(bytes_data or (text_data or "").encode())
        except Problem as problem:
            await self._send(_error(None, _PARSE_ERROR, problem))
        else:
            self._start(self._answer(request))

    def _start(self, work: Any) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _answer(self, request: Any) -> None:
        if isinstance(request, list) and len(request) > _MOST_IN_A_BATCH:
            problem = Problem(Reason.TOO_LARGE, f"A batch has at most {_MOST_IN_A_BATCH} calls.")
            await self._send(_error(None, _INVALID_REQUEST, problem))
            return
        is_batch = isinstance(request, list) and bool(request)
        answers = [
            answer for call in (request if is_batch else [request]) if (answer := await self._call(call))
        ]
        if answers:
            await self._send(answers if is_batch else answers[0])

    async def _call(self, call: Any) -> dict[str, Any] | None:
        if (
            not isinstance(call, dict)
            or call.get("jsonrpc") != "2.0"
            or not isinstance(call.get("method"), str)
        ):
            return _error(
                None, _INVALID_REQUEST, Problem(Reason.INVALID, 'A call has "jsonrpc": "2.0" and a "method".')
            )
        method, params = call["method"], call.get("params") or {}
        if method not in (*METHODS, "watch", "unwatch"):
            answer = _error(call.get("id"), _NO_METHOD, Problem.missing("method", method[:200]))
        else:
            try:
                answer = {"jsonrpc": "2.0", "id": call.get("id"), "result": await self._run(method, params)}
            except Exception as error:
                problem = problem_from(error)
                answer = _error(
                    call.get("id"), _INVALID_PARAMS if problem.reason.status == 400 else _FAILED, problem
                )
        return answer if "id" in call else None

    async def _run(self, method: str, params: Any) -> Any:
        agent = self._agent
        if isinstance(params, dict) and "format" in params:
            agent = replace(agent, as_text=params.pop("format") == "text")
        async with self._in_turn:
            await in_thread(admit, agent.authorization)
            if method in ("watch", "unwatch"):
                if self._watching:
                    self._watching.cancel()
                seen = await agent.call("inspect", params)
                self._watching = self._start(self._watch(agent, seen)) if method == "watch" else None
                return seen
            if method != "wait_until":
                return await agent.call(method, params)
        return await agent.call(method, params)

    async def _watch(self, agent: Agent, seen: Any) -> None:
        with ChangeListener() as listener:
            while True:
                await listener.next()
                try:
                    snapshot = await agent.call("inspect", {})
                except Exception as error:
                    await self._end(problem_from(error))
                    return
                if snapshot != seen:
                    await self._send({"jsonrpc": "2.0", "method": "snapshot", "params": (seen := snapshot)})

    async def _guard(self) -> None:
        try:
            while True:
                await asyncio.sleep(1)
                await in_thread(authenticate, self._agent.authorization)
        except Exception as error:
            await self._end(problem_from(error))

    async def _end(self, problem: Problem) -> None:
        with suppress(OSError, RuntimeError):  # It is closed already.
            await self.close(4000 + problem.reason.status)

    async def _send(self, frame: Any) -> None:
        text = json.dumps(frame, ensure_ascii=False)
        with suppress(OSError, RuntimeError):  # The client has gone.
            await self.send(text)


def _error(call_id: Any, code: int, problem: Problem) -> dict[str, Any]:
    body = problem.body()
    return {
        "jsonrpc": "2.0",
        "id": call_id,
        "error": {"code": code, "message": body["message"], "data": body},
    }
