"""Joining the requests that come while the model is busy."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from study.model.prediction import Prediction

MOST_WAITING = 4096
_TEXTS_IN_A_BATCH = 128

_Request = tuple[list[str], asyncio.Future[list[Prediction]]]


class Overloaded(Exception):
    pass


class Batcher:
    """No request waits for a batch to fill. The model runs in one thread of its own."""

    def __init__(self, predict: Callable[[list[str]], list[Prediction]], on_batch: Callable[[int], object]) -> None:
        self._predict, self._on_batch, self._thread = predict, on_batch, ThreadPoolExecutor(1)
        self._queue: list[_Request] = []
        self._worker: asyncio.Task[None] | None = None
        self.waiting = 0
        """Texts that have no answer yet."""

    async def answer(self, texts: list[str]) -> list[Prediction]:
        if self.waiting + len(texts) > MOST_WAITING:
            raise Overloaded
        self.waiting += len(texts)
        self._queue.append((texts, answers := asyncio.get_running_loop().create_future()))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(answers)

    async def _work(self) -> None:
        while self._queue:
            batch = [self._queue.pop(0)]
            texts = list(batch[0][0])
            while self._queue and len(texts) + len(self._queue[0][0]) <= _TEXTS_IN_A_BATCH:
                batch.append(self._queue.pop(0))
                texts += batch[-1][0]
            self._on_batch(len(texts))
            try:
                answers = iter(await asyncio.get_running_loop().run_in_executor(self._thread, self._predict, texts))
                for own, future in batch:
                    future.set_result(list(islice(answers, len(own))))
            except Exception as error:  # Its requests fail with it, and later ones go on.
                for _, future in batch:
                    future.set_exception(error)
            self.waiting -= len(texts)
