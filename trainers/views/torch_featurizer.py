"""From texts to features with torch: the encoder, and the other views beside it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from trainers.common.hardware import Hardware
from trainers.encoders.encoder import Encoder
from trainers.encoders.states import FrozenStage, States
from trainers.encoders.trunk import Trunk
from trainers.features import Features
from trainers.pretrained.backbone import Backbone
from trainers.pretrained.tokenizing import TextTokenizer
from trainers.settings import Settings
from trainers.views.characters import CharacterNgrams
from trainers.views.featurizer import Featurizer
from trainers.views.spelling import with_emoji_named
from trainers.views.words import WordSums

Encode = Callable[[FrozenStage, Sequence[str]], States]


def _directly(stage: FrozenStage, texts: Sequence[str]) -> States:
    return States.of([stage.encode(texts)])


@dataclass(frozen=True)
class FrozenStages:
    """All that depends on a text alone, and so may be stored."""

    trunk: Trunk
    views: list[tuple[FrozenStage, float]]
    """Each with its share."""
    emoji: bool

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
        return FrozenStages(trunk, [view for view in views if view[1]], chosen.emoji)

    @property
    def all(self) -> list[FrozenStage]:
        return [self.trunk, *(stage for stage, _ in self.views)]

    @property
    def tokenizers(self) -> list[TextTokenizer]:
        return [stage.tokenizer for stage in self.all if isinstance(stage, Trunk)]

    def readable(self, texts: Sequence[str]) -> list[str]:
        return list(map(with_emoji_named, texts) if self.emoji else texts)


@dataclass(frozen=True)
class TorchFeaturizer(Featurizer):
    stages: FrozenStages
    encoder: Encoder

    @staticmethod
    def fitted(stages: FrozenStages, encoder: Encoder, training_texts: Sequence[str]) -> "TorchFeaturizer":
        characters = CharacterNgrams.fitted(stages.readable(training_texts)) if encoder.settings.characters else None
        return TorchFeaturizer(encoder.settings, stages.tokenizers, characters, training_texts, stages, encoder)

    @contextmanager
    def using_threads(self, count: int) -> Iterator[None]:
        before = torch.get_num_threads()
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def features(self, read: Sequence[str], encode: Encode = _directly) -> Features:
        return self._joined(read, {stage.key: encode(stage, read) for stage in self.stages.all})

    def from_stored(
        self, texts: Sequence[str], stored: Mapping[str, States], encode: Encode, with_dropout: bool = False
    ) -> Features:
        """`stored` has each stage's output before any respelling, so only respelled texts are encoded."""
        readable, read = self.stages.readable(texts), self.as_read(texts)
        features = self._joined(readable, stored, with_dropout)
        if changed := [row for row, text in enumerate(read) if text != readable[row]]:
            again = self.features([read[row] for row in changed], encode)
            features.vectors[changed], features.logits[changed] = again.vectors, again.logits
        return features

    def _joined(self, texts: Sequence[str], states: Mapping[str, States], with_dropout: bool = False) -> Features:
        own = self.encoder.features(states[self.stages.trunk.key], with_dropout=with_dropout)
        views = [(states[stage.key].packed().cpu().numpy(), share) for stage, share in self.stages.views]
        return self.joined(texts, own, views)
