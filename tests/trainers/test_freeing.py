"""What is no longer used is freed at once, with Python's collector switched off."""

import gc

import pytest
import torch

import study
from study.model.model import Model
from study.serving.served import FIRST_TEXT
from tests.gpu.support import CPU, trained, without_collector
from tests.support import ROOT, TINY, demo_rows

OUR_PACKAGES = ("study.", "trainers.")


def left_in_cycles(work):
    """Do the work, and name the tensors and the objects of ours that only the collector would free."""
    with without_collector():
        # All older objects are left out, with what other tests have left.
        gc.freeze()
        try:
            work()
            gc.set_debug(gc.DEBUG_SAVEALL)
            gc.collect()
        finally:
            gc.set_debug(0)
            gc.unfreeze()
    kinds = set(map(type, gc.garbage))
    gc.garbage.clear()
    return {kind for kind in kinds if issubclass(kind, torch.Tensor) or kind.__module__.startswith(OUR_PACKAGES)}


def test_a_cycle_is_found():
    def make_a_cycle():
        held = [study.load(ROOT / "tests/releases/format1/model")]
        held.append(held)

    assert {Model, torch.Tensor} <= left_in_cycles(make_a_cycle)


def test_a_model_that_has_answered_leaves_nothing():
    assert not left_in_cycles(
        lambda: study.load(ROOT / "tests/releases/format2/trained").predict([FIRST_TEXT, "an alrm"])
    )


@pytest.mark.slow
def test_a_training_with_zero_and_early_stopping_leaves_nothing():
    options = {"epochs": 1, "patience": 1, "stop_on": "loss", "deepspeed": {"zero_optimization": {"stage": 2}}}
    assert not left_in_cycles(lambda: trained(CPU, "knncl", **options))


@pytest.mark.slow
def test_a_fit_that_trains_an_encoder_leaves_nothing():
    # No other test has this seed, so the cache has no encoder for it.
    estimator = study.OpenIntentClassifier(TINY, recipe="default", settings={"encoder.epochs": 1}, random_state=41)
    texts, labels = zip(*demo_rows(2), strict=True)
    assert not left_in_cycles(lambda: delattr(estimator.fit(texts, labels), "model_"))
