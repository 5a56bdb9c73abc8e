"""How a model's makers turn its tokens into one vector. Needs no torch."""

from operator import not_
from typing import Literal

from pydantic import Field

from trainers.common.frozen import Frozen
from trainers.errors import BadInput
from trainers.pretrained.tokenizing import TextTokenizer

PoolingMode = Literal["mean", "cls", "last", "max", "weightedmean", "mean_sqrt_len_tokens"]


class Dense(Frozen):
    folder: str
    width: int
    activation: Literal["Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid", "LeakyReLU", "ELU"]
    """A class of `torch.nn`."""
    residual: bool = False
    normalizes_input: bool = False


class Declaration(Frozen):
    """A Normalize module at the very end is left out: `encoder.normalize` decides that, and cosines are the same."""

    pooling: tuple[PoolingMode, ...] = Field(("mean",), min_length=1)
    dense: tuple[Dense, ...] = ()
    prompt: str = ""
    pools_prompt: bool = True
    lowercase: bool = False
    # These are written only if they are set, as a declaration is in digests and keys.
    kept_width: int | None = Field(None, ge=1, exclude_if=not_)
    """Only so many of a vector's first numbers count."""
    most_tokens: int | None = Field(None, ge=1, exclude_if=not_)
    truncates_left: bool = Field(False, exclude_if=not_)

    def overridden(self, pooling: PoolingMode | None, prompt: str | None) -> "Declaration":
        if pooling and self.dense and len(self.pooling) > 1:
            raise BadInput(f"The model's Dense layer needs the pooling {'+'.join(self.pooling)}. Don't set another.")
        changes = {"pooling": pooling and (pooling,), "prompt": prompt}
        return self.model_copy(update={name: value for name, value in changes.items() if value is not None})

    def vector_width(self, token_width: int) -> int:
        whole = self.dense[-1].width if self.dense else len(self.pooling) * token_width
        return min(whole, self.kept_width or whole)

    def tokenizer(self, tokenizer_json: str, max_length: int) -> TextTokenizer:
        most = min(max_length, self.most_tokens or max_length)
        return TextTokenizer(tokenizer_json, most, self.prompt, self.lowercase, self.truncates_left)
