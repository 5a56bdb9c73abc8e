"""From texts to features with torch: the encoder, and the other views beside it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from trainers.common.hardware import Hardware, send
from trainers.encoders.corpus import Corpus
from trainers.encoders.encoder import Encoder
from trainers.encoders.states import Draws, FrozenStage, States
from trainers.encoders.trunk import DrawnTrunk, Trunk
from trainers.features import Features
from trainers.pretrained.backbone import Backbone
from trainers.pretrained.tokenizing import TextTokenizer
from trainers.settings import Settings
from trainers.views.featurizer import Featurizer
from trainers.views.words import WordSums


@dataclass(frozen=True)
class FrozenStages:
    """All that depends on a text alone, and so may be stored."""

    trunk: Trunk
    views: list[tuple[FrozenStage, float]]
    """Each with its share."""
    draws: list[DrawnTrunk]
    """The trunk with dropout."""

    @staticmethod
    def of(settings: Settings, backbones: Sequence[Backbone], hardware: Hardware) -> "FrozenStages":
        """`backbones` are those of `settings.models`."""
        chosen, (main, *others) = settings.encoder, backbones
        views: list[tuple[FrozenStage, float]] = [(WordSums(main, chosen.max_length), chosen.words)]
        for view, backbone in zip(chosen.views, others, strict=True):
            trunk = Trunk(backbone.overridden(view.pooling, view.prompt), 0, chosen.max_length, hardware)
            views.append((trunk, view.weight))
        trunk = Trunk(
            main.overridden(chosen.pooling, chosen.prompt), settings.trained_layers, chosen.max_length, hardware
        )
        return FrozenStages(
            trunk, [view for view in views if view[1]], trunk.draws(chosen.frozen_draws, chosen.dropout)
        )

    @property
    def all(self) -> list[FrozenStage]:
        return [self.trunk, *(stage for stage, _ in self.views)]

    @property
    def tokenizers(self) -> list[TextTokenizer]:
        return [stage.tokenizer for stage in self.all if isinstance(stage, Trunk)]

    def stored(self, corpus: Corpus, texts: Sequence[str]) -> list[States]:
        return corpus.states([(self.trunk, self.trunk.hardware.device), *((s, "cpu") for s, _ in self.views)], texts)

    def drawn(self, corpus: Corpus, texts: Sequence[str]) -> list[States]:
        return [corpus.drawn_states(draw, texts) for draw in self.draws]


@dataclass(frozen=True)
class TorchFeaturizer(Featurizer):
    stages: FrozenStages
    encoder: Encoder
    backbones: list[Backbone]
    """Of `settings.models`, as they were pretrained."""
    corpus: Corpus | None = None
    stored_as: str | None = None
    """The cache's key of its trained layers."""

    @contextmanager
    def using_threads(self, count: int) -> Iterator[None]:
        before = torch.get_num_threads()
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def features(self, read: Sequence[str]) -> Features:
        states = [States.of([stage.encode(read)]) for stage in self.stages.all]
        return self._joined(read, self.encoder.vectors(states[0]), states[1:])

    def word_sums(self, read: Sequence[str]) -> tuple[np.ndarray, int]:
        stage, _ = self.stages.views[0]
        return stage.encode(read)["states"].numpy(), self.encoder.classifier.in_features

    def stored_features(self, texts: Sequence[str], with_dropout: bool = False) -> Features:
        """The corpus has each stage's output before any respelling, so only respelled texts are encoded."""
        if not self.corpus:
            return super().stored_features(texts)
        readable, read = self.readable(texts), self.as_read(texts)
        states = self.stages.stored(self.corpus, readable)
        if with_dropout and (draws := self.stages.drawn(self.corpus, readable)):
            states[0] = Draws.of(draws, "cpu").select(
                np.arange(len(texts)), np.random.default_rng(torch.initial_seed())
            )
        features = self._stored(readable, states, with_dropout)
        if changed := [row for row, text in enumerate(read) if text != readable[row]]:
            respelled = [read[row] for row in changed]
            again = self._stored(respelled, [self.corpus.other_states(stage, respelled) for stage in self.stages.all])
            features.vectors[changed], features.logits[changed] = again.vectors, again.logits
        return features

    def _stored(self, texts: Sequence[str], states: list[States], with_dropout: bool = False) -> Features:
        encode = partial(self.encoder.vectors, states[0], with_dropout)
        if self.corpus and self.stored_as and not with_dropout:
            vectors = send(self.corpus.trained_vectors(self.stored_as, texts, encode), self.encoder.hardware.device)
            return self._joined(texts, vectors, states[1:])
        return self._joined(texts, encode(), states[1:])

    def _joined(self, texts: Sequence[str], vectors: torch.Tensor, views: list[States]) -> Features:
        own, pairs = self.encoder.features_of(vectors), zip(views, self.stages.views, strict=True)
        return self.joined(texts, own, [(each.packed().cpu().numpy(), share) for each, (_, share) in pairs])
