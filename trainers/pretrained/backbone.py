"""A pretrained model as plain values, tensors and a tokenizer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from torch import Tensor

from trainers.pretrained.architecture import Architecture
from trainers.pretrained.declaration import PoolingMode
from trainers.pretrained.tokenizing import TextTokenizer


@dataclass(frozen=True)
class Backbone:
    architecture: Architecture
    tokenizer_json: str
    tensors: Callable[[], Mapping[str, Tensor]]
    """Called only by what computes with them, as stored vectors need none."""
    digest: str = ""
    is_final: bool = False
    """Nothing will change its trained layers, as in an exported model, so they need no copy."""

    @property
    def vector_width(self) -> int:
        return self.architecture.declaration.vector_width(self.architecture.width)

    def tensors_under(self, prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): t for name, t in self.tensors().items() if name.startswith(prefix)}

    def overridden(self, pooling: PoolingMode | None, prompt: str | None) -> "Backbone":
        return replace(self, architecture=self.architecture.overridden(pooling, prompt))

    def tokenizer(self, max_length: int) -> TextTokenizer:
        return self.architecture.tokenizer(self.tokenizer_json, max_length)
