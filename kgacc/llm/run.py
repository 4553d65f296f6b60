"""Works through the judge tasks, several requests at a time, and stores the answers as they come."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import aiohttp

from ..core.errors import StateError
from ..core.inputs import JUDGEMENTS
from ..core.judge.record import Judgement
from ..core.results import Task, Triple
from ..runners.protocol import Runner
from .chat import CapError, Chat, Server, UnansweredError
from .prompt import Prompt
from .reply import NonsenseError

T = TypeVar("T")
_SAVE_SECONDS = 1
# So many in a row mean that the fault is not with the triples.
_MOST_FAILURES, _MOST_NONSENSE = 3, 20


class JudgeRun:
    def __init__(self, runner: Runner, server: Server, prompt: Prompt, parallel: int) -> None:
        self._runner, self._server, self._prompt, self._parallel = runner, server, prompt, parallel
        self.total = self.judged = self.skipped = self.failed = 0
        self.is_capped = False
        self.last_trouble = ""
        self._chat: Chat | None = None
        self._unsaved: list[Judgement] = []
        # Replies that said nothing. They close their tasks only once the model has shown that it can answer.
        self._nonsense: list[Judgement] = []
        self._failures_in_a_row = 0
        # A runner's calls block, and may run an event loop of their own.
        self._thread = ThreadPoolExecutor(1)

    @property
    def requests(self) -> int:
        return self._chat.requests if self._chat else 0

    def run(self, most_requests: int | None, on_progress: Callable[[], None]) -> None:
        """What was answered is stored, however this ends."""
        try:
            asyncio.run(self._run(most_requests, on_progress))
        finally:
            self._thread.shutdown()
            if self._unsaved:
                self._runner.apply(JUDGEMENTS, self._unsaved)

    async def _run(self, most_requests: int | None, on_progress: Callable[[], None]) -> None:
        tried: set[str] = set()
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), trust_env=True) as session:
            self._chat = chat = Chat(self._server, session, most_requests)
            while not self.is_capped:
                tasks = await self._call(self._runner.judge_tasks)
                if not (waiting := [(task, t) for task in tasks for t in task.triples if t.id not in tried]):
                    break
                tried.update(triple.id for _, triple in waiting)
                self.total += len(waiting)
                await self._work_through(chat, iter(waiting), on_progress)
        if self._nonsense and not self.is_capped:
            if not (self.judged or (await self._call(self._runner.estimate)).judged):
                raise self._given_up()
            self._accept_nonsense()

    async def _work_through(
        self, chat: Chat, waiting: Iterator[tuple[Task, Triple]], on_progress: Callable[[], None]
    ) -> None:
        working = {asyncio.create_task(self._work(chat, waiting)) for _ in range(self._parallel)}
        everyone = list(working)
        try:
            while working:
                done, working = await asyncio.wait(
                    working, timeout=_SAVE_SECONDS, return_when="FIRST_EXCEPTION"
                )
                for one in done:
                    one.result()
                await self._save()
                on_progress()
        finally:
            for one in everyone:
                one.cancel()
            await asyncio.gather(*everyone, return_exceptions=True)

    async def _work(self, chat: Chat, waiting: Iterator[tuple[Task, Triple]]) -> None:
        with suppress(CapError):
            for task, triple in waiting:
                await self._judge(chat, task, triple)
            return
        self.is_capped = True

    async def _judge(self, chat: Chat, task: Task, triple: Triple) -> None:
        try:
            probability = await chat.ask(self._prompt.about(task, triple))
        except UnansweredError as error:
            self.failed, self._failures_in_a_row = self.failed + 1, self._failures_in_a_row + 1
            self.last_trouble = self._server.redacted(str(error))
        except NonsenseError as error:
            self._nonsense.append(Judgement(triple.id, None, self._server.model))
            self.last_trouble = self._server.redacted(str(error))
        else:
            self.judged, self._failures_in_a_row = self.judged + 1, 0
            self._unsaved.append(Judgement(triple.id, probability, self._server.model))
            self._accept_nonsense()
        if (
            self._failures_in_a_row >= _MOST_FAILURES + self._parallel - 1
            or len(self._nonsense) >= _MOST_NONSENSE
        ):
            raise self._given_up()

    def _accept_nonsense(self) -> None:
        self._unsaved += self._nonsense
        self.skipped, self._nonsense = self.skipped + len(self._nonsense), []

    def _given_up(self) -> StateError:
        return StateError(f"gave up on {self._server}: {self.last_trouble}. Run it again to go on.")

    async def _save(self) -> None:
        if batch := self._unsaved[:]:
            await self._call(lambda: self._runner.apply(JUDGEMENTS, batch))
            del self._unsaved[: len(batch)]

    async def _call(self, job: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job)
