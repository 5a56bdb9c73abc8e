"""From a sentence's token states to its vector, as its model declares: pooling, and then any Dense layers."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.encoders.token_layouts import Layout
from trainers.pretrained.backbone import Backbone
from trainers.pretrained.declaration import Dense, PoolingMode


class Pooler(nn.Module):
    def __init__(self, backbone: Backbone, max_length: int) -> None:
        super().__init__()
        declared = self.declared = backbone.architecture.declaration
        self.skipped = 0 if declared.pools_prompt else backbone.tokenizer(max_length).prompt_length
        self.dense = nn.ModuleList(
            nn.ParameterDict({name: t.clone() for name, t in backbone.tensors_under(f"dense.{index}.").items()})
            for index in range(len(declared.dense))
        )

    def forward(self, states: Tensor, layout: Layout) -> Tensor:
        if self.declared.pooling == ("mean",) and not self.skipped:
            vectors = layout.mean(states)
        else:
            vectors = torch.cat([self._pooled(*block) for block in layout.blocks(states)])
        for dense, weights in zip(self.declared.dense, self.dense, strict=True):
            vectors = _apply(dense, dict(weights.named_parameters()), vectors)
        return vectors[:, : self.declared.kept_width] if self.declared.kept_width else vectors

    def _pooled(self, block: Tensor, lengths: Tensor) -> Tensor:
        places = torch.arange(block.shape[1], device=block.device)
        first, last = (lengths - 1).clamp(max=self.skipped), lengths - 1
        return torch.cat([_pool(mode, block, places, first, last) for mode in self.declared.pooling], dim=1)


def _pool(mode: PoolingMode, block: Tensor, places: Tensor, first: Tensor, last: Tensor) -> Tensor:
    """Over each sentence's places from `first` to `last`, which are columns."""
    inside = (first <= places) & (places <= last)
    if mode == "max":
        return block.masked_fill(~inside[:, :, None], -torch.inf).amax(1)
    special = {"cls": places == first, "last": places == last, "weightedmean": inside * (places + 1)}
    weights = special.get(mode, inside).float()
    total = weights.sum(1, keepdim=True)
    return (block * weights[:, :, None]).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


def _apply(dense: Dense, weights: dict[str, nn.Parameter], vectors: Tensor) -> Tensor:
    vectors = F.normalize(vectors) if dense.normalizes_input else vectors
    result = getattr(nn, dense.activation)()(F.linear(vectors, weights["linear_weight"], weights.get("linear_bias")))
    if not dense.residual:
        return result
    return result + (F.linear(vectors, weights["residual_weight"]) if "residual_weight" in weights else vectors)
