"""Respelling a text's typos toward the training words, and naming its emoji. Needs no torch."""

import re
import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

# Letters alone: what touches a digit or an underscore is a code, not a word.
_WORD = re.compile(r"\b[^\W\d_]+\b")
_SHORTEST, _LONGEST = 3, 40
# The emoji library's time grows with the square of the joiners that it is given. No emoji has more than three.
_WORD_OF_FEW_JOINERS = re.compile(r"(?:[^\s\u200d]+\u200d?|\u200d){1,64}")


def words_of(texts: Iterable[str]) -> list[str]:
    """All that respelling needs of them. In a script without cases, such as Chinese, a word may be a whole sentence."""
    words = (word for text in texts for word in _WORD.findall(text.lower()))
    return sorted(word for word in words if word.isascii() or all(map(str.islower, word)))


class Respeller:
    """Changes only words that neither the training texts nor the model's vocabulary have."""

    def __init__(self, training_texts: Iterable[str], in_vocabulary: Callable[[str], bool]) -> None:
        self.counts = Counter(words_of(training_texts))
        self.words = sorted(word for word in self.counts if len(word) > _SHORTEST)
        self.in_vocabulary = in_vocabulary
        # A bound method would make a cycle, which only the collector frees.
        respeller = weakref.proxy(self)
        # No word over `_LONGEST` gets there, so the cache stays under 10 MB.
        self._respelled = lru_cache(maxsize=1 << 14)(lambda word: respeller._respell(word))

    def __call__(self, text: str) -> str:
        return _WORD.sub(lambda match: self._respelled(match[0]) if len(match[0]) <= _LONGEST else match[0], text)

    def _respell(self, typed: str) -> str:
        word = typed.lower()
        # In a script without cases, such as Chinese, one other character makes another word or sentence.
        if word in self.counts or not _SHORTEST <= len(word) <= _LONGEST or word == word.upper():
            return typed
        if not (found := self._one_edit_away(word) or self._split(word)) or any(map(self.in_vocabulary, {word, typed})):
            return typed
        return found.capitalize() if typed.istitle() else found

    def _one_edit_away(self, word: str) -> str | None:
        near = [
            match[0] for match in process.extract(word, self.words, scorer=OSA.distance, score_cutoff=1, limit=None)
        ]
        return min(near, key=lambda other: (-self.counts[other], other), default=None)

    def _split(self, word: str) -> str | None:
        """Into the fewest training words, and among those the most frequent."""
        best: dict[int, tuple[int, int, list[str]]] = {0: (0, -1, [])}
        for end in range(1, len(word) + 1):
            ways = [
                (count + 1, rank * self.counts[piece], [*pieces, piece])
                for start, (count, rank, pieces) in best.items()
                if (piece := word[start:end]) in self.counts and (len(piece) > 1 or piece in "aiy")
            ]
            if ways:
                best[end] = min(ways)
        count, _, pieces = best.get(len(word), (0, 0, []))
        # Short words alone can spell almost anything.
        return " ".join(pieces) if count and len(word) > 2.4 * count else None


def with_emoji_named(text: str) -> str:
    """Most tokenizers have one unknown token for them all."""
    if text.isascii():
        return text
    import emoji

    named: set[str] = set()

    def name(_: str, facts: dict[str, str]) -> str:
        words = re.sub(r"_?(light|medium|dark|medium-light|medium-dark)_skin_tone", "", facts["en"].strip(":"))
        repeated = words in named
        named.add(words)
        return " " if repeated else f" {words.replace('_', ' ')} "

    replaced = _WORD_OF_FEW_JOINERS.sub(lambda word: emoji.replace_emoji(word[0], name), text)
    return " ".join(replaced.split()) if named else text
