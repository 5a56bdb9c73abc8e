"""The view of a text as the sum of its distinct tokens' embeddings, which keeps the keywords that pooling blurs."""

from collections.abc import Sequence
from itertools import accumulate, chain

import torch
from torch.nn import functional as F

from trainers.common.keys import key_of
from trainers.encoders.states import Encoded, one_for_each_text
from trainers.pretrained.backbone import Backbone


class WordSums:
    def __init__(self, backbone: Backbone, max_length: int) -> None:
        self.backbone, self.tokenizer = backbone, backbone.tokenizer(max_length)
        self.key = key_of("words", backbone.digest, max_length)

    def encode(self, texts: Sequence[str]) -> Encoded:
        ids = [sorted(set(row)) for row in self.tokenizer.own_ids(texts)]
        tokens = torch.tensor(list(chain.from_iterable(ids)), dtype=torch.int64)
        starts = torch.tensor([0, *accumulate(map(len, ids))][:-1], dtype=torch.int64)
        table = self.backbone.tensors()[self.backbone.architecture.word_table]
        return one_for_each_text(F.embedding_bag(tokens, table, starts, mode="sum"))
