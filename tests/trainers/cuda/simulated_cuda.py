"""Tensors that are labelled as CUDA ones, and compute on the CPU. This is no GPU: it only finds mixed devices.

The label is on a tensor's storage, so views share it.
"""

from contextlib import ExitStack, contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda", 0)
_READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "nonzero", "linalg_cholesky"}
# As on a real GPU, these take tensors from both sides.
_MAY_MIX = {"copy_", "__setitem__", "__getitem__", "__set__", "_has_compatible_shallow_copy_type"}


def _on_cuda(tensor):
    return getattr(tensor.untyped_storage(), "on_cuda", False)


def _labelled(result):
    for tensor in tree_leaves(result):
        if isinstance(tensor, Tensor):
            tensor.untyped_storage().on_cuda = True
    return result


class SimulatedCuda(TorchFunctionMode):
    waits = 0
    """How often the host would have waited for the device."""
    recording = False

    def wait(self, *_):
        assert not self.recording, "a CUDA graph cannot wait for the device"
        self.waits += 1

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        on_cuda = any(map(_on_cuda, tensors))
        if name == "__get__" and on_cuda and function.__self__.__name__ in ("device", "is_cuda", "is_cpu"):
            return {"device": CUDA, "is_cuda": True, "is_cpu": False}[function.__self__.__name__]
        if name in ("to", "cpu"):
            return self._moved(args[0], *(args[1:] if name == "to" else ["cpu"]), **kwargs)
        if name in ("numpy", "__array__") and on_cuda:
            raise TypeError("can't convert a CUDA tensor to numpy")
        if on_cuda and name not in _MAY_MIX and any(tensor.ndim and not _on_cuda(tensor) for tensor in tensors):
            raise RuntimeError(f"{name} expected all tensors to be on the same device")
        if name == "__getitem__" and on_cuda and not _on_cuda(args[0]):
            raise RuntimeError("the indices of a CPU tensor must be on the same device")
        is_masking = name == "__getitem__" and any(t.dtype == torch.bool and _on_cuda(t) for t in tensors[1:])
        if on_cuda and (name in _READS or is_masking):
            self.wait()
        if str(kwargs.get("device")) not in ("None", "meta"):
            on_cuda, kwargs["device"] = torch.device(kwargs["device"]).type == "cuda", "cpu"
        result = function(*args, **kwargs)
        return _labelled(result) if on_cuda and name != "copy_" else result

    def _moved(self, tensor, *args, **kwargs):
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        was = _on_cuda(tensor)
        goes = was if device is None else device.type == "cuda"
        if was and not goes:
            self.wait()
        assert was or not (goes and self.recording), "a CUDA graph would replay these host values for every batch"
        moved = tensor.to(dtype or tensor.dtype, copy=was != goes)
        return _labelled(moved) if goes else moved

    @contextmanager
    def graphed(self, step):
        """Runs each step anew, and refuses what a recording could not hold."""

        def replay(arrays):
            batch = [torch.as_tensor(array).long().to("cuda") for array in arrays]
            self.recording = True
            try:
                return step(batch)
            finally:
                self.recording = False

        yield replay


@contextmanager
def simulated_cuda():
    # First for the CPU, as DeepSpeed looks at the machine when it is imported.
    from trainers.training.loop import import_deepspeed

    import_deepspeed(torch.device("cpu"))
    mode, group = SimulatedCuda(), torch._C._group_tensors_by_device_and_dtype

    def by_labelled_device(lists, *options):
        """Clipping and Adam ask C++ for their tensors' device."""
        device = lists[0][0].device
        return {(device, dtype): found for (_, dtype), found in group(lists, *options).items()}

    with ExitStack() as stack:
        for name, value in {
            "torch.version.cuda": "13.0",
            "torch._C._group_tensors_by_device_and_dtype": by_labelled_device,
            "torch.cuda.is_available": lambda: True,
            "torch.cuda.is_bf16_supported": lambda **_: False,
            "torch.cuda.is_current_stream_capturing": lambda: mode.recording,
            "torch.cuda.mem_get_info": lambda: (2**36, 2**36),
            "torch.cuda.get_rng_state": lambda _: None,
            "torch.cuda.set_rng_state": lambda *_: None,
            "torch.cuda.set_device": lambda _: None,
            "torch.cuda.current_device": lambda: 0,
            "torch.cuda.get_device_name": lambda: "a simulated GPU",
            "torch.cuda.synchronize": mode.wait,
            "torch.cuda.nvtx.range_push": lambda _: None,
            "torch.cuda.nvtx.range_pop": lambda: None,
            "trainers.training.loop.graphed": mode.graphed,
        }.items():
            stack.enter_context(mock.patch(name, value))
        with mode:
            yield mode
