"""Recording a training step as a CUDA graph once, and replaying it for each later batch of the same shapes.

A step of one layer is some hundreds of short kernels. Launched one by one from Python, they leave a GPU idle
most of the time.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trainers.common.gpu_faults import is_out_of_gpu_memory
from trainers.errors import WorkFailed

Step = Callable[[list[Tensor]], Tensor]


def graphs_wanted() -> bool:
    """Off unless asked for, as no GPU has run them yet."""
    return os.environ.get("STUDY_CUDA_GRAPHS", "") not in ("", "0")


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensor
    loss: Tensor


class GraphedStep:
    """`step` gets a batch's arrays as int64 tensors. It may depend on their shapes, but never read their values."""

    def __init__(self, step: Step) -> None:
        self.step, self.warm = step, False
        self.recordings: dict[tuple[tuple[int, ...], ...], _Recording] = {}
        self.pool = torch.cuda.graph_pool_handle()

    def __call__(self, arrays: Sequence[np.ndarray]) -> Tensor:
        shapes = tuple(array.shape for array in arrays)
        values = torch.from_numpy(np.concatenate(arrays, axis=None, dtype=np.int64))
        if shapes not in self.recordings:
            inputs = values.to("cuda", non_blocking=True)
            parts = inputs.split([array.size for array in arrays])
            batch = [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
            if not self.warm:
                # The first step makes the optimiser's state, which a replay must not make again.
                self.warm = True
                return self.step(batch)
            self.recordings[shapes] = self._record(inputs, batch)
        graph, inputs, loss = self.recordings[shapes]
        inputs.copy_(values, non_blocking=True)
        graph.replay()
        return loss.clone()

    def _record(self, inputs: Tensor, batch: list[Tensor]) -> _Recording:
        # `torch.cuda.graph` would also wait for the device and empty the allocator's cache.
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(self.pool)
        try:
            loss = self.step(batch)
            graph.capture_end()
        except Exception as error:
            # This fails too if the step spoilt the recording, and would hide the cause.
            with suppress(RuntimeError):
                graph.capture_end()
            if is_out_of_gpu_memory(error):
                raise
            raise WorkFailed(
                f"A step cannot be recorded as a CUDA graph, so set STUDY_CUDA_GRAPHS=0. {error}"
            ) from error
        return _Recording(graph, inputs, loss)


@contextmanager
def graphed(step: Step) -> Iterator[GraphedStep]:
    """All work inside runs on one stream, which is not the default one, as recording requires."""
    replayed, stream = GraphedStep(step), _stream()
    stream.wait_stream(torch.cuda.current_stream())
    try:
        with torch.cuda.stream(stream):
            yield replayed
    finally:
        stream.synchronize()
        replayed.recordings.clear()
        # Or the graphs' memory would stay with this process, and other trials share the GPU.
        torch.cuda.empty_cache()


@cache
def _stream() -> torch.cuda.Stream:
    """One for the process, as cuBLAS keeps a workspace for each stream that it has seen."""
    return torch.cuda.Stream()
