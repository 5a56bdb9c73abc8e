"""A pretrained encoder as plain tensors and a tokenizer, whatever family it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F

from trainers.common.clock import busy
from trainers.common.hardware import Hardware, send
from trainers.encoders.layer import Layer, Shape, run_layers
from trainers.encoders.packing import layout_for, similar_length_batches

# Far more than any real text has. It bounds the tokenizer's work on a huge one.
_MOST_CHARACTERS_A_TOKEN = 100


@dataclass(frozen=True)
class Backbone:
    shape: Shape
    tensors: dict[str, Tensor]
    tokenizer_json: str

    def layer_tensors(self, index: int) -> dict[str, Tensor]:
        prefix = f"layers.{index}."
        return {name.removeprefix(prefix): t for name, t in self.tensors.items() if name.startswith(prefix)}

    @property
    def width(self) -> int:
        return self.tensors["words"].shape[1]

    @property
    def attention_bias(self) -> Tensor | None:
        """MPNet's relative positions, as [heads, positions, positions]."""
        return self.tensors.get("attention_bias")


class Trunk:
    """The frozen part of a backbone: its embeddings, and all but the top `trained_layers` layers."""

    def __init__(self, backbone: Backbone, trained_layers: int, max_length: int, hardware: Hardware) -> None:
        self.shape, self.hardware, self.width = backbone.shape, hardware, backbone.width
        self.tables = {name: t.to(hardware.device) for name, t in backbone.tensors.items() if "." not in name}
        self.layers = [
            Layer(_matrices_as(hardware.dtype, backbone.layer_tensors(index)), self.shape).to(hardware.device).eval()
            for index in range(self.shape.depth - trained_layers)
        ]
        self.max_length = min(max_length, len(self.tables["positions"]))
        self.tokenizer = Tokenizer.from_str(backbone.tokenizer_json)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(self.max_length)

    @torch.no_grad()
    @busy.running()
    def encode(self, texts: Sequence[str]) -> dict[str, Tensor]:
        """All texts' tokens without padding, as `ids` and `states`, and each text's place: `starts` and `lengths`."""
        cut = [text[: self.max_length * _MOST_CHARACTERS_A_TOKEN] for text in texts]
        ids = [encoding.ids or [0] for encoding in self.tokenizer.encode_batch_fast(cut)]
        lengths = np.array([len(row) for row in ids])
        starts, filled = np.empty_like(lengths), 0
        states = torch.empty(int(lengths.sum()), self.width, dtype=self.hardware.dtype)
        packed = np.empty(len(states), np.int64)
        for rows in similar_length_batches(lengths, self.hardware.device):
            ends = filled + np.cumsum(lengths[rows])
            starts[rows] = ends - lengths[rows]
            packed[filled : ends[-1]] = np.fromiter(chain.from_iterable(ids[row] for row in rows), np.int64)
            states[filled : ends[-1]] = self._forward(packed[filled : ends[-1]], lengths[rows])
            filled = ends[-1]
        places = {"ids": packed, "starts": starts, "lengths": lengths}
        return {"states": states} | {name: torch.from_numpy(values) for name, values in places.items()}

    def _forward(self, ids: np.ndarray, lengths: np.ndarray) -> Tensor:
        tables, device = self.tables, self.hardware.device
        words = send(ids, device)
        positions = send(np.concatenate([np.arange(length) for length in lengths]), device)
        states = F.embedding(words, tables["words"]) + F.embedding(positions, tables["positions"])
        states = F.layer_norm(states, (self.width,), tables["norm_weight"], tables["norm_bias"], self.shape.norm_eps)
        layout = layout_for(lengths, states.device)
        return run_layers(self.layers, states, layout, tables.get("attention_bias"), self.hardware)


def _matrices_as(dtype: torch.dtype, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Autocast would convert them again for each batch."""
    return {name: tensor.to(dtype) if tensor.ndim == 2 else tensor for name, tensor in tensors.items()}
