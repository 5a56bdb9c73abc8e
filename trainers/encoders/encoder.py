"""The trained part of a model: the top layers, mean pooling, the head and the classifier."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.common.clock import busy
from trainers.common.hardware import Hardware, send
from trainers.encoders.backbone import Backbone
from trainers.encoders.layer import Layer, dropout, run_layers
from trainers.encoders.packing import Layout, layout_for, similar_length_batches
from trainers.encoders.states import States
from trainers.features import UNKNOWN, Features
from trainers.settings import Settings


class Encoder(nn.Module):
    attention_bias: Tensor | None

    def __init__(self, backbone: Backbone, settings: Settings, classes: int, hardware: Hardware) -> None:
        super().__init__()
        self.settings, self.unit_length, self.hardware = settings.encoder, settings.unit_length, hardware
        shape, width = backbone.shape, backbone.width
        self.word_table = backbone.tensors["words"]
        self.layers = nn.ModuleList(
            Layer(
                {name: t.clone() for name, t in backbone.layer_tensors(i).items()},
                shape,
                self.settings.dropout,
            )
            for i in range(shape.depth - self.settings.trained_layers, shape.depth)
        )
        self.head = nn.Linear(width, width) if self.settings.head == "relu" else None
        self.classifier = nn.Linear(width, classes, bias=self.settings.classifier == "linear")
        for linear in filter(None, (self.head, self.classifier)):
            nn.init.normal_(linear.weight, std=0.02)
            if linear.bias is not None:
                nn.init.zeros_(linear.bias)
        self.register_buffer("attention_bias", backbone.attention_bias, persistent=False)
        self.register_buffer("logit_offset", torch.zeros(()))
        self.to(hardware.device)

    def forward(self, states: States) -> Tensor:
        """[rows, width], not yet of unit length."""
        order = np.argsort(states.lengths, kind="stable")
        states = states.select(order)
        tokens = send(states.packed(), self.hardware.device)
        vectors = self.pooled(tokens, layout_for(states.lengths, tokens.device))
        return self.projected(vectors[send(np.argsort(order), tokens.device)])

    def pooled(self, tokens: Tensor, layout: Layout) -> Tensor:
        return layout.mean(run_layers(self.layers, tokens, layout, self.attention_bias, self.hardware).float())

    def projected(self, vectors: Tensor) -> Tensor:
        if self.head is not None:
            vectors = dropout(F.relu(self.head(vectors)), self.settings.dropout if self.training else 0.0)
        return vectors

    def logits(self, vectors: Tensor) -> Tensor:
        if self.settings.classifier == "linear":
            return self.classifier(F.normalize(vectors) if self.unit_length else vectors)
        cosines = F.linear(F.normalize(vectors), F.normalize(self.classifier.weight))
        return self.settings.logit_scale * (cosines + self.get_buffer("logit_offset"))

    @torch.no_grad()
    @busy.running()
    def vectors(self, states: States, with_dropout: bool = False) -> Tensor:
        """`forward` for any number of rows, without gradients."""
        self.train(with_dropout)
        vectors = self.classifier.weight.new_empty(len(states), self.classifier.in_features)
        for rows in similar_length_batches(states.lengths, self.hardware.device):
            vectors[send(rows, vectors.device)] = self(states.select(rows))
        return vectors

    @torch.no_grad()
    def features(self, states: States, labels: np.ndarray | None = None, with_dropout: bool = False) -> Features:
        vectors = self.vectors(states, with_dropout)
        logits = self.logits(vectors)
        if self.unit_length:
            F.normalize(vectors, out=vectors)
        labels = np.full(len(states), UNKNOWN) if labels is None else labels
        return Features(self._with_words(vectors.cpu(), states).numpy(), logits.cpu().numpy(), labels)

    def _with_words(self, vectors: Tensor, states: States) -> Tensor:
        """Beside each vector, the sum of its text's word embeddings, which keeps the keywords that pooling blurs."""
        if not (share := self.settings.words):
            return vectors
        ids = states.distinct_ids()
        offsets = torch.from_numpy(np.cumsum([0, *map(len, ids)])[:-1])
        sums = F.embedding_bag(
            torch.from_numpy(np.concatenate([np.empty(0, np.int64), *ids])), self.word_table, offsets, mode="sum"
        )
        words = F.normalize(sums) * vectors.norm(dim=1, keepdim=True)
        return torch.cat([(1 - share) ** 0.5 * vectors, share**0.5 * words], dim=1)
