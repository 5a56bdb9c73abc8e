"""The post-norm transformer layer that BERT, MiniLM, MPNet, RoBERTa and DistilBERT share."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.common.hardware import Hardware
from trainers.encoders.token_layouts import EqualLengthBlocks, Layout
from trainers.pretrained.families import Shape


def dropout(values: Tensor, rate: float) -> Tensor:
    """Dropout that, on a CPU, cuts four masks from each random draw. Drawing is its main cost there."""
    if rate == 0 or values.device.type != "cpu":
        return F.dropout(values, rate)
    draws = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: values.numel()].view_as(values) >= round(rate * 65535) - 32768
    return values * kept.float().mul_(1 / (1 - rate)).to(values.dtype)


class Layer(nn.Module):
    def __init__(self, tensors: Mapping[str, Tensor], shape: Shape, dropout_rate: float = 0.0) -> None:
        super().__init__()
        self.weights = nn.ParameterDict(tensors)
        self.shape = shape
        self.dropout_rate = dropout_rate

    def forward(self, states: Tensor, layout: Layout, attention_bias: Tensor | None) -> Tensor:
        rate = self.dropout_rate if self.training else 0.0
        qkv = self._linear("qkv", states).unflatten(1, (3, self.shape.heads, -1))
        attended = self._linear("mix", layout.attend(qkv, attention_bias, rate))
        states = self._norm("mix_norm", states + dropout(attended, rate))
        widened = self._activate(self._linear("up", states))
        return self._norm("down_norm", states + dropout(self._linear("down", widened), rate))

    def _linear(self, name: str, values: Tensor) -> Tensor:
        return F.linear(values, self.weights[f"{name}_weight"], self.weights[f"{name}_bias"])

    def _norm(self, name: str, values: Tensor) -> Tensor:
        weight, bias = self.weights[f"{name}_weight"], self.weights[f"{name}_bias"]
        return F.layer_norm(values.float(), weight.shape, weight, bias, self.shape.norm_eps)

    def _activate(self, values: Tensor) -> Tensor:
        if self.shape.activation == "relu":
            return F.relu(values)
        return F.gelu(values, approximate="tanh" if self.shape.activation == "gelu_new" else "none")


def run_layers(
    layers: Iterable[nn.Module], states: Tensor, layout: Layout, attention_bias: Tensor | None, hardware: Hardware
) -> Tensor:
    """Packed sentences, after all the layers."""
    tokens = len(states)
    # oneDNN makes and keeps kernels for each number of tokens. Making them is a tenth of a bf16 step, and kept ones
    # pin the freed heap around them. So one-token sentences fill a batch up to one of 16 sizes for each doubling.
    if isinstance(layout, EqualLengthBlocks) and (filler := -tokens % 2 ** max(0, tokens.bit_length() - 5)):
        states, layout = F.pad(states, (0, 0, 0, filler)), EqualLengthBlocks(np.append(layout.lengths, [1] * filler))
    with hardware.autocast():
        for layer in layers:
            states = layer(states, layout, attention_bias)
    return states[:tokens]
