"""The device and precision that this process computes with."""

import os
import time
import timeit
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import torch

from trainers.common.gpu_faults import first_sentence, is_gpu_busy, is_out_of_gpu_memory
from trainers.errors import UnusableGpu, unknown_name

DEVICES = ("cpu", "cuda")
Precision = Literal["fp32", "bf16"]
# Ray hands a GPU on before the process that had it has ended. In exclusive mode, it is busy until then.
_SECONDS_TO_WAIT_FOR_A_BUSY_GPU = 20


@dataclass(frozen=True)
class Hardware:
    device: str
    precision: Precision
    threads: int

    @staticmethod
    def detect() -> "Hardware":
        return Hardware.of("cuda" if torch.cuda.is_available() else "cpu")

    @staticmethod
    def of(device: str) -> "Hardware":
        """In bf16 only where that is native: emulated, it is far slower than fp32."""
        if device not in DEVICES:
            raise unknown_name("device", device, DEVICES)
        if device == "cuda":
            _check_cuda_for_a_study()
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            abilities = torch.cpu.get_capabilities()
            native = bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))
        allowed = os.environ.get("STUDY_FP32", "") in ("", "0")
        return Hardware(device, "bf16" if native and allowed else "fp32", torch.get_num_threads())

    def at_most(self, precision: str) -> "Hardware":
        """What was computed in fp32 is not computed again in bf16."""
        return replace(self, precision="fp32") if precision == "fp32" else self

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.precision == "bf16" else torch.float32

    @property
    def processor(self) -> str | None:
        """Return the model name of the GPU or the CPU, if torch knows it."""
        if self.device == "cuda":
            return torch.cuda.get_device_name()
        return torch.cpu.get_capabilities().get("cpu_name")

    @cache  # noqa: B019
    def matmul_rate(self) -> float:
        """In operations a second, at best."""
        matrix = torch.ones(2 * [768 if self.device == "cpu" else 4096], dtype=self.dtype, device=self.device)
        return 2 * len(matrix) ** 3 / min(timeit.repeat(lambda: (matrix @ matrix)[0, 0].item(), number=1, repeat=8))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bf16")


def check_cuda() -> None:
    """Raise `UnusableGpu`, with the cause and its fix, unless torch can compute on the GPU.

    `torch.cuda.is_available` hides the cause, and says yes to a GPU that this build has no kernels for.
    """
    problem = f"torch {torch.__version__} cannot use the GPU"
    if torch.version.cuda is None and torch.version.hip is None:
        raise UnusableGpu(f"{problem}: it is a build for CPUs. Install a CUDA build of torch.")
    try:
        torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        raise UnusableGpu(f"{problem}: {first_sentence(error)}. {_fix_for(error)}") from error


def _fix_for(error: RuntimeError) -> str:
    """Say what to do about an error in the first use of a GPU."""
    if is_gpu_busy(error):
        return "In exclusive mode a GPU takes one process. Wait for the other, which nvidia-smi shows, or end it."
    if is_out_of_gpu_memory(error):
        return "Other processes hold its memory. Wait for them, or end them: nvidia-smi shows which they are."
    return (
        f"It needs a driver that supports CUDA {torch.version.cuda}, which nvidia-smi shows. "
        "Update the driver, or install a build of torch that suits it and the GPU."
    )


def _check_cuda_for_a_study() -> None:
    """Check the GPU, and give one that is busy some time to become free."""
    for seconds_left in range(_SECONDS_TO_WAIT_FOR_A_BUSY_GPU, -1, -1):
        try:
            check_cuda()
            return
        except UnusableGpu as error:
            if not (seconds_left and is_gpu_busy(error)):
                raise UnusableGpu(f"{error} To study on CPUs, give --gpus-per-trial 0.") from error
        time.sleep(1)


def send(values: object, device: torch.device | str) -> torch.Tensor:
    """Copy host values to the device without making the host wait for it."""
    return torch.as_tensor(values).to(device, non_blocking=True)
