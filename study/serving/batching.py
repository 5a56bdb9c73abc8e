"""Which texts the model answers next: requests that wait run together, and a short one passes a long one."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from study.model.batches import in_batches, size_of
from study.model.model import Model
from study.model.prediction import Prediction
from study.serving.memory import give_back_free_memory

# In bytes, as `size_of` counts them. A batch's size bounds its memory, and how long the next one waits.
SHORT_REQUEST = 512
BATCH_SIZE = 1024
# For each lane, so that long requests cannot shut out short ones.
MOST_WAITING = 4096
MOST_SIZE_WAITING = 32_000_000
# Batches of many sizes leave gaps in the heap. Giving those back after each batch would cost a tenth more time.
_BATCHES_BETWEEN_TRIMS = 10


class Overloaded(Exception):
    """Too many texts are waiting for the server to take more."""


class Batcher:
    """Short and long requests have a lane each, as a single text may keep its thread busy for seconds."""

    def __init__(self, on_batch: Callable[[int], object]) -> None:
        self._short = _Lane(on_batch)
        self._long = _Lane(on_batch)

    async def answer(self, model: Model, texts: list[str], **question: Any) -> list[Prediction]:
        """Give `model.predict`'s answers, or raise `Overloaded` if too much is waiting."""
        size = sum(map(size_of, texts))
        lane = self._short if size <= SHORT_REQUEST else self._long
        return await lane.answer(model, texts, size, question)


class _Turn(NamedTuple):
    """A turn is a request's next batch of texts, waiting for its answers."""

    model: Model
    question: dict[str, Any]
    texts: list[str]
    size: int
    answers: asyncio.Future[list[Prediction]]


class _Lane:
    """A lane is one thread, on which requests take turns of a batch each. No request waits for a batch to fill."""

    def __init__(self, on_batch: Callable[[int], object]) -> None:
        self._on_batch = on_batch
        self._thread = ThreadPoolExecutor(1)
        self._turns: deque[_Turn] = deque()
        self._is_busy = False
        self._texts_waiting = 0
        self._size_waiting = 0

    async def answer(self, model: Model, texts: list[str], size: int, question: dict[str, Any]) -> list[Prediction]:
        """Predict a request's texts batch by batch, or raise `Overloaded` if too much is waiting in this lane."""
        if self._texts_waiting + len(texts) > MOST_WAITING or self._size_waiting + size > MOST_SIZE_WAITING:
            raise Overloaded
        self._texts_waiting += len(texts)
        self._size_waiting += size
        try:
            predictions = []
            # With no texts, the model still checks the question.
            batches = list(in_batches(texts, BATCH_SIZE)) or [[]]
            for number, batch in enumerate(batches, 1):
                predictions += await self._take_turn(model, question, batch)
                if number % _BATCHES_BETWEEN_TRIMS == 0:
                    self._thread.submit(give_back_free_memory)
            return predictions
        finally:
            self._texts_waiting -= len(texts)
            self._size_waiting -= size

    def _take_turn(self, model: Model, question: dict[str, Any], texts: list[str]) -> asyncio.Future[list[Prediction]]:
        """Queue one batch of texts, and return the future of their predictions."""
        answers = asyncio.get_running_loop().create_future()
        self._turns.append(_Turn(model, question, texts, sum(map(size_of, texts)), answers))
        self._start_next()
        return answers

    def _start_next(self) -> None:
        """Start predicting the turns at the head of the queue, unless the thread is busy."""
        if self._is_busy or not self._turns:
            return
        turns = self._turns_that_run_together()
        texts = [text for turn in turns for text in turn.texts]
        self._on_batch(len(texts))
        self._is_busy = True
        predict = partial(turns[0].model.predict, texts, **turns[0].question)
        running = asyncio.get_running_loop().run_in_executor(self._thread, predict)
        running.add_done_callback(partial(self._hand_out, turns))

    def _turns_that_run_together(self) -> list[_Turn]:
        """Take the first turn off the queue, with those behind it that ask the same and fit into one batch."""
        first = self._turns.popleft()
        turns = [first]
        size = first.size
        while self._turns:
            following = self._turns[0]
            is_alike = following.model is first.model and following.question == first.question
            if not is_alike or size + following.size > BATCH_SIZE:
                break
            turns.append(self._turns.popleft())
            size += following.size
        return turns

    def _hand_out(self, turns: list[_Turn], running: asyncio.Future[list[Prediction]]) -> None:
        """Give each turn its answers, or the batch's error. Later batches go on either way."""
        # Raised here, an error would hold this frame, which holds the error: a cycle that keeps the model alive.
        error = running.exception()
        predictions = iter([] if error else running.result())
        for turn in turns:
            answers = list(islice(predictions, len(turn.texts)))
            if turn.answers.cancelled():
                continue
            if error:
                turn.answers.set_exception(error)
            else:
                turn.answers.set_result(answers)
        self._is_busy = False
        self._start_next()
