"""Joining the requests that come while the model is busy."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from study.model.prediction import Prediction

MOST_WAITING = 4096
_TEXTS_IN_A_BATCH = 128


class _Request(NamedTuple):
    texts: list[str]
    question: dict[str, Any]
    answers: asyncio.Future[list[Prediction]]


class Overloaded(Exception):
    pass


class Batcher:
    """No request waits for a batch to fill. The model runs in one thread of its own."""

    def __init__(self, predict: Callable[..., list[Prediction]], on_batch: Callable[[int], object]) -> None:
        self._predict, self._on_batch, self._thread = predict, on_batch, ThreadPoolExecutor(1)
        self._queue: list[_Request] = []
        self._worker: asyncio.Task[None] | None = None
        self.waiting = 0
        """Texts that have no answer yet."""

    async def answer(self, texts: list[str], **question: Any) -> list[Prediction]:
        if self.waiting + len(texts) > MOST_WAITING:
            raise Overloaded
        self.waiting += len(texts)
        self._queue.append(_Request(texts, question, answers := asyncio.get_running_loop().create_future()))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(answers)

    async def between_batches(self, work: Callable[[], object]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def _work(self) -> None:
        while self._queue:
            batch = [first := self._queue.pop(0)]
            texts = list(first.texts)
            while self._queue and self._queue[0].question == first.question:
                if len(texts) + len(self._queue[0].texts) > _TEXTS_IN_A_BATCH:
                    break
                batch.append(self._queue.pop(0))
                texts += batch[-1].texts
            self._on_batch(len(texts))
            try:
                work = partial(self._predict, texts, **first.question)
                answers = iter(await asyncio.get_running_loop().run_in_executor(self._thread, work))
                for request in batch:
                    request.answers.set_result(list(islice(answers, len(request.texts))))
            except Exception as error:  # Its requests fail with it, and later ones go on.
                for request in batch:
                    request.answers.set_exception(error)
            self.waiting -= len(texts)
