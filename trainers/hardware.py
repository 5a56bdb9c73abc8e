"""The device and precision that this process computes with."""

import os
from dataclasses import dataclass
from typing import Literal

import torch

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
        if device == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            abilities = torch.cpu.get_capabilities()
            native = bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))
        allowed = os.environ.get("STUDY_FP32", "") in ("", "0")
        return Hardware(device, "bf16" if native and allowed else "fp32", torch.get_num_threads())

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.precision == "bf16" else torch.float32

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bf16")


def send(values: object, device: torch.device | str) -> torch.Tensor:
    """Copy host values to the device without making the host wait for it."""
    return torch.as_tensor(values).to(device, non_blocking=True)
