"""The limit on the threads of matrix products, whichever thread predicts."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import study
from tests.support import ROOT
from trainers.boundary import Boundary
from trainers.common.blas import limiting_blas
from trainers.common.threads import using_threads


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def three_threads():
    """The main thread sets them, and threadpoolctl then listens to no other."""
    with threadpool_limits(3, "blas"):
        yield


@pytest.mark.parametrize("threads", [1, 2])
def test_a_model_keeps_its_limit_on_each_thread_and_gives_the_programs_back(threads, monkeypatch):
    model = replace(study.load(ROOT / "tests/releases/format1/model"), threads=threads)
    judge, seen = Boundary.judge, []

    def watched(*arguments):
        seen.append((blas_threads(), torch.get_num_threads()))
        return judge(*arguments)

    monkeypatch.setattr(Boundary, "judge", watched)
    model.predict("hello")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(model.predict, "hello").result()
        model.predict("hello")
    assert seen == [({threads}, threads)] * 3
    assert blas_threads() == {3}


def test_fitting_keeps_its_limit_on_another_thread():
    def while_fitting():
        with using_threads(1):
            return {library["num_threads"] for library in threadpool_info()}

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(while_fitting).result() == {1}
    assert blas_threads() == {3}


def test_the_lowest_limit_holds_until_its_thread_is_done_whoever_came_first():
    has_entered, may_leave = threading.Event(), threading.Event()

    def other_caller():
        with limiting_blas(1):
            has_entered.set()
            may_leave.wait(60)

    with ThreadPoolExecutor(1) as pool:
        with limiting_blas(2):
            other = pool.submit(other_caller)
            has_entered.wait(60)
            with_both = blas_threads()
        with_the_other = blas_threads()
        may_leave.set()
        other.result()
    assert (with_both, with_the_other, blas_threads()) == ({1}, {1}, {3})
