"""Whatever runs the encoders: spelling before them, and the views side by side after. Needs no torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from trainers.features import Features
from trainers.pretrained.tokenizing import TextTokenizer
from trainers.settings.encoder import CommonEncoderSettings
from trainers.views.characters import WIDTH, CharacterNgrams
from trainers.views.redaction import Vocabulary
from trainers.views.spelling import Respeller, with_emoji_named


@dataclass(frozen=True)
class Featurizer(ABC):
    settings: CommonEncoderSettings
    tokenizers: list[TextTokenizer]
    """The main model's first."""
    characters: CharacterNgrams | None
    spelt_rightly: Sequence[str]
    """The texts whose words typos are respelled toward."""
    vocabulary: Vocabulary = field(default=Vocabulary(), kw_only=True)

    @abstractmethod
    def features(self, read: Sequence[str]) -> Features:
        """Of what `as_read` gave."""

    @abstractmethod
    def word_sums(self, read: Sequence[str]) -> tuple[np.ndarray, int]:
        """Return the view of `settings.words`, and the column of the features at which that starts."""

    @abstractmethod
    def using_threads(self, count: int) -> AbstractContextManager[object]: ...

    def stored_features(self, texts: Sequence[str], with_dropout: bool = False) -> Features:
        """Of texts of the dataset that it was fitted on, which the cache may have encoded."""
        return self.features(self.as_read(texts))

    def with_own_words_only(self, texts: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        """Return these texts' vectors, with word sums and n-grams of only the words that the vocabulary has.

        Those two views add up a text's parts, so anyone can tell from them which parts were there.
        """
        own_words, found = [self.vocabulary.own_words_in(text) for text in self.as_read(texts)], vectors.copy()
        length = _lengths(vectors)
        if self.settings.words:
            sums, start = self.word_sums(own_words)
            found[:, start : start + sums.shape[1]] = sums * (self.settings.words**0.5 * length / _lengths(sums))
        if self.characters:
            ngrams = self.characters.vectors(own_words)
            found[:, -WIDTH:] = ngrams * (self.settings.characters**0.5 * length / _lengths(ngrams))
        # A text with none of those words has lost both views.
        return found * (length / _lengths(found))

    def knowing(self, texts: Sequence[str]) -> Self:
        return replace(self, spelt_rightly=texts)

    def readable(self, texts: Sequence[str]) -> list[str]:
        return readable(texts, self.settings.emoji)

    @cached_property
    def _respell(self) -> Callable[[str], str]:
        if not self.settings.respell:
            return str
        return Respeller(self.readable(self.spelt_rightly), self.tokenizers[0].has_word)

    def as_read(self, texts: Sequence[str]) -> list[str]:
        return list(map(self._respell, self.readable(texts)))

    def joined(self, texts: Sequence[str], own: Features, views: list[tuple[np.ndarray, float]]) -> Features:
        """Each view has its share of a cosine."""
        if self.characters:
            views = [*views, (self.characters.vectors(texts), self.settings.characters)]
        if not views:
            return own
        # Together they are as long as the encoder's vector, which some methods don't normalise.
        length = _lengths(own.vectors)
        parts = [vectors * (share**0.5 * length / _lengths(vectors)) for vectors, share in views]
        rest = 1 - sum(share for _, share in views)
        return replace(own, vectors=np.concatenate([rest**0.5 * own.vectors, *parts], axis=1))

    def truncated(self, read: Sequence[str]) -> np.ndarray:
        return np.fromiter(map(any, zip(*(each.truncated(read) for each in self.tokenizers), strict=True)), bool)

    def reads_nothing(self, read: Sequence[str]) -> np.ndarray:
        unread = list(map(all, zip(*(each.reads_nothing(read) for each in self.tokenizers), strict=True)))
        if self.characters and any(unread):
            return np.logical_and(unread, self.characters.reads_nothing(read))
        return np.array(unread, bool)


def readable(texts: Sequence[str], emoji: bool) -> list[str]:
    return list(map(with_emoji_named, texts) if emoji else texts)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)[:, None]
