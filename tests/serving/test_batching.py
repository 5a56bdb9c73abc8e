"""How many texts a model gets at once, and in which order a server's requests get their turn."""

import asyncio
import threading

import pytest

import study
from study.model.batches import in_batches, size_of
from study.serving import batching
from study.serving.batching import BATCH_SIZE, MOST_WAITING, Batcher, Overloaded
from tests.support import ROOT
from trainers.boundary import Boundary

LONG_TEXT = "wake me at six, " * (BATCH_SIZE // 16)


class HeldModel:
    """It answers in capitals. A batch with one of the held texts waits until it is released."""

    def __init__(self, *held):
        self.held, self.released, self.batches = set(held), threading.Event(), []

    def predict(self, texts):
        self.batches.append(texts)
        if self.held.intersection(texts):
            self.released.wait(60)
        return [text.upper() for text in texts]


async def started(batcher, model, *requests):
    """Send the requests in this order, and give their tasks."""
    tasks = [asyncio.create_task(batcher.answer(model, texts)) for texts in requests]
    await asyncio.sleep(0)
    return tasks


def test_batches_are_filled_by_bytes_and_a_large_text_stands_alone():
    texts = ["", "a", "b" * 36, "c" * 101, "打" * 20, "d" * 41]
    assert list(in_batches(texts, 100)) == [texts[:3], texts[3:4], texts[4:5], texts[5:]]


def test_a_model_judges_no_more_parts_at_once_for_more_long_texts(monkeypatch):
    model, judge, rows = study.load(ROOT / "tests/releases/format1/model"), Boundary.judge, []
    monkeypatch.setattr(Boundary, "judge", lambda self, features: rows.append(len(features)) or judge(self, features))

    def most_rows(count):
        model.predict([", ".join(["set an alarm for seven tomorrow morning"] * 28)] * count)
        return max(rows)

    assert most_rows(20) == most_rows(40)


def test_requests_that_come_while_it_is_busy_run_together_unless_their_models_differ():
    model, newer = HeldModel("a"), HeldModel()

    async def requests():
        batcher = Batcher(int)
        tasks = await started(batcher, model, ["a"], ["b"], ["c", "d"]) + await started(batcher, newer, ["e"])
        model.released.set()
        return await asyncio.gather(*tasks)

    assert asyncio.run(requests()) == [["A"], ["B"], ["C", "D"], ["E"]]
    assert (model.batches, newer.batches) == ([["a"], ["b", "c", "d"]], [["e"]])


def test_a_long_request_runs_in_bounded_batches_and_another_takes_turns_with_it():
    model, many = HeldModel(), [f"text {number}, " * 28 for number in range(1000)]

    async def requests():
        return await asyncio.gather(*await started(Batcher(int), model, many, [LONG_TEXT]))

    assert asyncio.run(requests()) == [[text.upper() for text in many], [LONG_TEXT.upper()]]
    assert max(sum(map(size_of, batch)) for batch in model.batches) <= BATCH_SIZE
    assert model.batches[1] == [LONG_TEXT]


@pytest.mark.parametrize("waiting", [[LONG_TEXT] * 3, [LONG_TEXT, *[""] * (MOST_WAITING - 1)]], ids=["bytes", "texts"])
def test_a_short_request_is_answered_while_a_long_text_runs_and_more_long_ones_are_turned_away(waiting, monkeypatch):
    if len(waiting) < MOST_WAITING:
        monkeypatch.setattr(batching, "MOST_SIZE_WAITING", 3 * size_of(LONG_TEXT))
    model = HeldModel(LONG_TEXT)

    async def requests():
        batcher = Batcher(int)
        (long_request,) = await started(batcher, model, waiting)
        with pytest.raises(Overloaded):
            await batcher.answer(model, [LONG_TEXT])
        assert await batcher.answer(model, ["hi"]) == ["HI"]
        assert not long_request.done()
        model.released.set()
        await long_request
        assert await batcher.answer(model, [LONG_TEXT]) == [LONG_TEXT.upper()]

    asyncio.run(requests())


def test_a_request_that_is_cancelled_takes_no_answer_from_the_others():
    model = HeldModel("a")

    async def requests():
        _, cancelled, last = await started(Batcher(int), model, ["a"], ["b"], ["c"])
        cancelled.cancel()
        model.released.set()
        return await last

    assert asyncio.run(requests()) == ["C"]
