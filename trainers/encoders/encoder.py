"""The trained part of a model: the top layers and their pooling, the head and the classifier."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.common.clock import busy
from trainers.common.hardware import Hardware, send
from trainers.encoders.layer import dropout
from trainers.encoders.length_batches import similar_length_batches
from trainers.encoders.network import network_of
from trainers.encoders.pooling import Pooler
from trainers.encoders.states import States
from trainers.encoders.token_layouts import Layout
from trainers.features import UNKNOWN, Features
from trainers.pretrained.backbone import Backbone
from trainers.settings import Settings

_WORD_IDS = "top.network.word_ids"


class TopLayers(nn.Module):
    """From what the trunk gave for each token to a vector for each text."""

    def __init__(self, backbone: Backbone, settings: Settings, hardware: Hardware) -> None:
        super().__init__()
        self.network = network_of(backbone).trained(backbone, settings, hardware)
        self.pooler = Pooler(backbone, settings.encoder.max_length)

    def forward(self, tokens: Tensor, layout: Layout) -> Tensor:
        return self.pooler(self.network(tokens, layout).float(), layout)

    def trained_tensors(self) -> dict[str, Tensor]:
        """By their names in the backbone."""
        return self.network.trained_tensors() | dict(self.pooler.named_parameters())


class Encoder(nn.Module):
    def __init__(self, backbone: Backbone, settings: Settings, classes: int, hardware: Hardware) -> None:
        super().__init__()
        self.settings, self.unit_length, self.hardware = settings.encoder, settings.unit_length, hardware
        self.top = TopLayers(backbone, settings, hardware) if settings.trained_layers else None
        width = backbone.vector_width
        self.head = nn.Linear(width, width) if self.settings.head == "relu" else None
        self.classifier = nn.Linear(width, classes, bias=self.settings.classifier == "linear")
        for linear in filter(None, (self.head, self.classifier)):
            nn.init.normal_(linear.weight, std=0.02)
            if linear.bias is not None:
                nn.init.zeros_(linear.bias)
        self.register_buffer("logit_offset", torch.zeros(()))
        self.of_loss: dict[str, Tensor] = {}
        """What its loss learnt beside it."""
        self.to(hardware.device)

    def learned(self) -> dict[str, Tensor]:
        """All that training sets."""
        trained = {name: t.detach() for name, t in self.named_parameters() if t.requires_grad}
        return trained | {name: t for name, t in self.named_buffers() if name in ("logit_offset", _WORD_IDS)}

    def load_learned(self, tensors: Mapping[str, Tensor]) -> None:
        if self.top and _WORD_IDS in tensors:
            self.top.network.train_words(tensors[_WORD_IDS])
        self.load_state_dict(tensors, strict=False)

    def forward(self, states: States) -> Tensor:
        """[rows, width], not yet of unit length."""
        device = self.hardware.device
        if self.top is None:
            return self.projected(send(states.packed(), device))
        order = np.argsort(states.lengths, kind="stable")
        states = states.select(order)
        vectors = self.top(send(states.packed(), device), self.top.network.layout(states.lengths))
        return self.projected(vectors[send(np.argsort(order), device)])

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
        # Without trained layers a row is one vector, and the cut by padded size only bounds their number.
        is_padded = self.top.network.is_padded if self.top else self.hardware.device != "cpu"
        for rows in similar_length_batches(states.lengths, self.hardware.device, is_padded):
            vectors[send(rows, vectors.device)] = self(states.select(rows))
        return vectors

    @torch.no_grad()
    def features_of(self, vectors: Tensor, labels: np.ndarray | None = None) -> Features:
        """It overwrites the vectors."""
        logits = self.logits(vectors)
        if self.unit_length:
            F.normalize(vectors, out=vectors)
        labels = np.full(len(vectors), UNKNOWN) if labels is None else labels
        return Features(vectors.cpu().numpy(), logits.cpu().numpy(), labels)
