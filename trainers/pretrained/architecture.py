"""All of a backbone but its tensors and its tokenizer. Exported models store it. Needs no torch."""

from typing import Any, Literal

from trainers.common.frozen import Frozen
from trainers.pretrained.declaration import Declaration, PoolingMode
from trainers.pretrained.tokenizing import TextTokenizer


class Architecture(Frozen):
    network: Literal["packed", "transformers"]
    details: dict[str, Any]
    """For that kind of network alone."""
    depth: int
    width: int
    positions: int | None
    word_table: str
    """The name of that tensor."""
    declaration: Declaration = Declaration()

    def overridden(self, pooling: PoolingMode | None, prompt: str | None) -> "Architecture":
        return self.model_copy(update={"declaration": self.declaration.overridden(pooling, prompt)})

    def tokenizer(self, tokenizer_json: str, max_length: int) -> TextTokenizer:
        return self.declaration.tokenizer(tokenizer_json, min(max_length, self.positions or max_length))
