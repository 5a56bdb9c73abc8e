"""The view of a text as its character n-grams inside words, each weighted by how rare it is in training."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

# The n-grams are hashed into so many columns, with signs. That adds noise of about 0.02 to a cosine.
WIDTH = 2048
_MOST_CHARACTERS = 2000


def _hashed(word: str, shortest: int) -> bytes:
    padded = f" {word} "
    grams = (
        padded[start : start + size]
        for size in range(shortest, shortest + 3)
        for start in range(len(padded) - size + 1)
    )
    return np.array([zlib.crc32(gram.encode(errors="replace")) for gram in grams if gram != " "], np.uint32).tobytes()


# With short words alone, an entry takes under 750 bytes, and the cache under 25 MB.
_remembered = lru_cache(maxsize=1 << 15)(_hashed)
_LONGEST_REMEMBERED = 24


def _of_word(word: str, shortest: int) -> bytes:
    return (_remembered if len(word) <= _LONGEST_REMEMBERED else _hashed)(word, shortest)


def _hashes(texts: Sequence[str], shortest: int) -> tuple[np.ndarray, np.ndarray]:
    """Each text's distinct n-grams in turn, and the row that each belongs to."""
    words = (re.findall(r"[^\s!-/:-@\[-`{-~]+", text[:_MOST_CHARACTERS].casefold()) for text in texts)
    grams = [b"".join([_of_word(word, shortest) for word in row]) for row in words]
    rows = np.repeat(np.arange(len(texts)), [len(own) // 4 for own in grams])
    # One sort for all texts, by row and then by hash.
    keys = np.sort(rows << 32 | np.frombuffer(b"".join(grams), np.uint32))
    keys = np.concatenate([keys[:1], keys[1:][keys[1:] > keys[:-1]]])
    return keys & 0xFFFFFFFF, keys >> 32


@dataclass(frozen=True)
class CharacterNgrams:
    hashes: np.ndarray
    """Of the training texts' n-grams, sorted. The last entry stands for all others, which are the rarest."""
    weights: np.ndarray
    shortest: int = 3

    @staticmethod
    def fitted(texts: Sequence[str], shortest: int = 3) -> "CharacterNgrams":
        hashes, counts = np.unique(_hashes(texts, shortest)[0], return_counts=True)
        weights = 1 + np.log((1 + len(texts)) / (1 + np.append(counts, 0)))
        return CharacterNgrams(np.append(hashes, 1 << 32), weights.astype(np.float32), shortest)

    def _places(self, hashes: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.hashes, hashes)
        return np.where(self.hashes[places] == hashes, places, len(self.hashes) - 1)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        (hashes, rows), vectors = _hashes(texts, self.shortest), np.zeros((len(texts), WIDTH), np.float32)
        # CRC is linear, so its bits are mixed before they choose a column and a sign.
        mixed = (hashes.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)).astype(np.int64)
        signs = (mixed // WIDTH % 2 * 2 - 1).astype(np.float32)
        np.add.at(vectors, (rows, mixed % WIDTH), signs * self.weights[self._places(hashes)])
        return vectors

    def reads_nothing(self, texts: Sequence[str]) -> list[bool]:
        hashes, rows = _hashes(texts, self.shortest)
        return (np.bincount(rows[self._places(hashes) < len(self.hashes) - 1], minlength=len(texts)) == 0).tolist()
