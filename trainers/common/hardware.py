"""The device and precision that this process computes with."""

import os
import timeit
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import torch

from trainers.errors import MachineFault, unknown_name

DEVICES = ("cpu", "cuda")
Precision = Literal["fp32", "bf16"]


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
            _check_cuda()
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

    @cache  # noqa: B019
    def matmul_rate(self) -> float:
        """In operations a second, at best."""
        matrix = torch.ones(2 * [768 if self.device == "cpu" else 4096], dtype=self.dtype, device=self.device)
        return 2 * len(matrix) ** 3 / min(timeit.repeat(lambda: (matrix @ matrix)[0, 0].item(), number=1, repeat=8))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bf16")


def _check_cuda() -> None:
    """`torch.cuda.is_available` hides the cause, and says yes to a GPU that this build has no kernels for."""
    if torch.version.cuda is None and torch.version.hip is None:
        cause, fix = "it is a build for CPUs", "Install a CUDA build of torch"
    else:
        try:
            torch.ones(1, device="cuda").item()
            return
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[0].split(". ")[0].rstrip(".")
        fix = f"It needs a free GPU whose driver supports CUDA {torch.version.cuda}, which nvidia-smi shows. "
        fix += "Update the driver, or install a build of torch that suits it and the GPU"
    raise MachineFault(
        f"torch {torch.__version__} cannot use the GPU: {cause}. {fix}. To study on CPUs, give --gpus-per-trial 0."
    )


def send(values: object, device: torch.device | str) -> torch.Tensor:
    """Copy host values to the device without making the host wait for it."""
    return torch.as_tensor(values).to(device, non_blocking=True)
