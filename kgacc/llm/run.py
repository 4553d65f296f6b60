"""Has a model judge the waiting triples, several at a time, and stores the answers as they come."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol, TypeVar

import aiohttp

from ..core.errors import StateError
from ..core.inputs import JUDGEMENTS
from ..core.records.judgement import Judgement
from ..core.results import Task, Triple
from ..runners.protocol import Runner
from .chat import CapError, Chat, Server, UnansweredError
from .prompt import Prompt
from .reply import CutOffError, NonsenseError

T = TypeVar("T")
_SAVE_SECONDS = 1
# So many in a row mean that the fault is not with the triples.
_MOST_FAILURES, _MOST_NONSENSE = 3, 20


class Docket(Protocol):
    """Where the triples come from, and where the answers go."""

    # The triples that this run is known to have before it.
    total: int

    def waiting(self) -> list[tuple[Task, Triple]]:
        """Some triples that this has not given before, or none at the end."""

    def save(self, judgements: Sequence[Judgement]) -> None: ...

    def has_answers(self) -> bool:
        """Has the judge answered in an earlier run?"""


class SampleDocket:
    """A runner's judge tasks."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._given, self.total = runner, set[str](), 0

    def waiting(self) -> list[tuple[Task, Triple]]:
        found = [
            (task, t) for task in self._runner.judge_tasks() for t in task.triples if t.id not in self._given
        ]
        self._given.update(triple.id for _, triple in found)
        self.total += len(found)
        return found

    def save(self, judgements: Sequence[Judgement]) -> None:
        self._runner.apply(JUDGEMENTS, judgements)

    def has_answers(self) -> bool:
        return bool(self._runner.estimate().judged)


class JudgeRun:
    def __init__(self, docket: Docket, server: Server, prompt: Prompt, parallel: int) -> None:
        self._docket, self._server, self._prompt, self._parallel = docket, server, prompt, parallel
        self.judged = self.skipped = self.failed = 0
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

    @property
    def total(self) -> int:
        return self._docket.total

    @property
    def tokens(self) -> tuple[int, int]:
        """The tokens of the prompts and of the answers, as far as the server has said."""
        return self._chat.tokens if self._chat else (0, 0)

    def run(self, most_requests: int | None, on_progress: Callable[[], None]) -> None:
        """What was answered is stored, however this ends."""
        try:
            asyncio.run(self._run(most_requests, on_progress))
        finally:
            self._thread.shutdown()
            if self._unsaved:
                self._docket.save(self._unsaved)

    async def _run(self, most_requests: int | None, on_progress: Callable[[], None]) -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            self._chat = chat = Chat(self._server, session, most_requests)
            while not self.is_capped and (waiting := await self._call(self._docket.waiting)):
                await self._work_through(chat, iter(waiting), on_progress)
        if self._nonsense and not self.is_capped:
            if not (self.judged or await self._call(self._docket.has_answers)):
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
        except (UnansweredError, CutOffError) as error:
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
            await self._call(lambda: self._store(batch))

    def _store(self, batch: list[Judgement]) -> None:
        # On this thread, so that an interrupt cannot come between the two and have them stored twice.
        self._docket.save(batch)
        del self._unsaved[: len(batch)]

    async def _call(self, job: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job)
