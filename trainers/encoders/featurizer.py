"""From texts to features: spelling, the encoder, and the other views beside it, each with its share of a cosine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trainers.common.hardware import Hardware
from trainers.encoders.backbone import Backbone
from trainers.encoders.characters import CharacterNgrams
from trainers.encoders.encoder import Encoder
from trainers.encoders.spelling import Respeller, with_emoji_named
from trainers.encoders.states import FrozenStage, States
from trainers.encoders.tokenizing import TextTokenizer
from trainers.encoders.trunk import Trunk
from trainers.encoders.words import WordSums
from trainers.features import Features
from trainers.settings import Settings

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
class Featurizer:
    stages: FrozenStages
    encoder: Encoder
    characters: CharacterNgrams | None
    spelt_rightly: Sequence[str]
    """The texts whose words typos are respelled toward."""

    @staticmethod
    def fitted(stages: FrozenStages, encoder: Encoder, training_texts: Sequence[str]) -> "Featurizer":
        characters = CharacterNgrams.fitted(stages.readable(training_texts)) if encoder.settings.characters else None
        return Featurizer(stages, encoder, characters, training_texts)

    def knowing(self, texts: Sequence[str]) -> "Featurizer":
        return replace(self, spelt_rightly=texts)

    @cached_property
    def _respell(self) -> Callable[[str], str]:
        if not self.encoder.settings.respell:
            return str
        return Respeller(self.stages.readable(self.spelt_rightly), self.stages.trunk.tokenizer.has_word)

    def as_read(self, texts: Sequence[str]) -> list[str]:
        return list(map(self._respell, self.stages.readable(texts)))

    def features(self, read: Sequence[str], encode: Encode = _directly) -> Features:
        """Of what `as_read` gave."""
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
        if self.characters:
            views.append((self.characters.vectors(texts), self.encoder.settings.characters))
        if not views:
            return own
        # Together they are as long as the encoder's vector, which some methods don't normalise.
        length = _lengths(own.vectors)
        parts = [vectors * (share**0.5 * length / _lengths(vectors)) for vectors, share in views]
        rest = 1 - sum(share for _, share in views)
        return replace(own, vectors=np.concatenate([rest**0.5 * own.vectors, *parts], axis=1))

    def truncated(self, read: Sequence[str]) -> np.ndarray:
        return np.any([tokenizer.truncated(read) for tokenizer in self.stages.tokenizers], axis=0)

    def reads_nothing(self, read: Sequence[str]) -> np.ndarray:
        readers: list[TextTokenizer | CharacterNgrams] = [
            *self.stages.tokenizers,
            *([self.characters] if self.characters else []),
        ]
        return np.all([reader.reads_nothing(read) for reader in readers], axis=0)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-12)[:, None]
