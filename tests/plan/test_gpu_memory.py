"""The budget for a GPU's memory, against the peak of the real code on meta tensors, which have shapes and no data."""

import weakref
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from study.plan.costs import encoding_memory, kernel_memory
from trainers.common.hardware import Hardware
from trainers.common.memoize import memoizing
from trainers.detectors.kernel import MOST_ROWS, QUERIES_AT_ONCE, Kernel, KernelSettings
from trainers.detectors.marked_rows import fit_marked, marked_vote
from trainers.encoders.encoder import Encoder
from trainers.encoders.length_batches import similar_length_batches
from trainers.encoders.states import States
from trainers.features import Features
from trainers.settings import Settings

MAIL_AMONG_SHORT_TEXTS = [12] * 1300 + [512]


class PeakMemory(TorchDispatchMode):
    """Follows the bytes of all meta tensors that are made inside it, and are still alive."""

    def __init__(self):
        super().__init__()
        self.alive = {}
        self.peak = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        given = {id(leaf.untyped_storage()) for leaf in tree_leaves(args) if isinstance(leaf, torch.Tensor)}
        result = function(*args, **(kwargs or {}))
        for leaf in tree_leaves(result):
            if isinstance(leaf, torch.Tensor) and leaf.is_meta:
                storage = leaf.untyped_storage()
                if id(storage) not in given and id(storage) not in self.alive:
                    self.alive[id(storage)] = storage.nbytes()
                    weakref.finalize(storage, self.alive.pop, id(storage))
        self.peak = max(self.peak, sum(self.alive.values()))
        return result


def peak_of_encoding(tiny_backbone, monkeypatch, lengths, width, has_relative_positions=False):
    """Pass texts of these lengths through a layer of this width with twelve heads, and return the peak in bytes."""
    monkeypatch.setattr(Hardware, "autocast", lambda _: nullcontext())
    tiny = tiny_backbone.architecture
    tensors = {
        name: torch.empty([size * width // tiny.width for size in tensor.shape], device="meta")
        for name, tensor in tiny_backbone.tensors().items()
    }
    if has_relative_positions:
        tensors["attention_bias"] = torch.empty(12, 512, 512, device="meta")
    architecture = tiny.model_copy(update={"width": width, "details": tiny.details | {"heads": 12}})
    backbone = replace(tiny_backbone, architecture=architecture, tensors=lambda: tensors)
    settings = Settings(encoder={"max_length": 512, "trained_layers": 1})
    encoder = Encoder(backbone, settings, 2, Hardware("meta", "fp32", 1))
    lengths = np.array(lengths)
    tokens = torch.empty(lengths.sum(), width, device="meta")
    states = States([tokens], np.zeros_like(lengths), lengths.cumsum() - lengths, lengths)
    with PeakMemory() as memory:
        encoder.vectors(states)
    return memory.peak


@pytest.mark.parametrize("lengths", [MAIL_AMONG_SHORT_TEXTS, [96] * 200, [128] * 150, [512] * 20, range(3, 513, 7)])
@pytest.mark.parametrize(("width", "has_relative_positions"), [(384, False), (768, False), (768, True)])
def test_a_padded_batch_stays_within_its_budget(tiny_backbone, monkeypatch, lengths, width, has_relative_positions):
    peak = peak_of_encoding(tiny_backbone, monkeypatch, lengths, width, has_relative_positions)
    print(f"{peak / 1e9:.2f} GB of {encoding_memory(width) / 1e9:.2f}")
    assert encoding_memory(width) / 5 < peak <= encoding_memory(width)


def test_a_batch_that_is_not_cut_by_its_padded_size_would_not(tiny_backbone, monkeypatch):
    monkeypatch.setattr("trainers.encoders.length_batches._padded_cuts", lambda _: [])
    peak = peak_of_encoding(tiny_backbone, monkeypatch, MAIL_AMONG_SHORT_TEXTS, 768)
    print(f"{peak / 1e9:.2f} GB")
    assert peak > 10 * encoding_memory(768)


@pytest.mark.parametrize(("device", "is_padded"), [("cpu", False), ("cpu", True), ("cuda", True)])
def test_each_text_is_in_one_batch_and_the_shortest_come_first(device, is_padded):
    lengths = np.random.default_rng(0).permutation([*MAIL_AMONG_SHORT_TEXTS, 9000, 9000, *range(1, 300)])
    batches = similar_length_batches(lengths, device, is_padded)
    assert all(map(len, batches))
    assert np.concatenate(batches).tolist() == np.argsort(lengths, kind="stable").tolist()


@pytest.mark.parametrize("has_marked_rows", [False, True])
def test_the_kernel_detector_stays_within_its_budget(has_marked_rows):
    def features(rows):
        return Features(torch.empty(rows, 768, device="meta"), np.empty((rows, 10)), np.arange(rows) % 10)

    with PeakMemory() as memory, memoizing():
        train, marked, held_out = features(MOST_ROWS), features(500), features(QUERIES_AT_ONCE)
        for sharpness in (4, 8):
            detector = Kernel(KernelSettings(sharpness=sharpness))
            state = detector.solved(train) | {"limit": 1}
            detector.judge(state, held_out)
            if has_marked_rows:
                marked_vote(fit_marked(train, marked), held_out)
    # Inside `cholesky_solve`, where no trace sees it, CUDA's solver works on a copy of the factor.
    peak = memory.peak + 4 * MOST_ROWS**2
    budget = kernel_memory(MOST_ROWS, 768, has_marked_rows)
    print(f"{peak / 1e9:.2f} GB of {budget / 1e9:.2f}")
    assert 0.8 * budget < peak <= budget
