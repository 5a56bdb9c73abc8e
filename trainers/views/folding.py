"""Other ways to write the same word, read as the training texts write it. Needs no torch.

Marks that make another word, as in Hindi and Thai, and accents such as those of Spanish, are left alone.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# Arabic's vowel marks and stretching stroke, and Hebrew's points.
_OPTIONAL_MARKS = "\u0640\u064b-\u0652\u0670\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7"
_LETTERS = "0-9A-Za-zÀ-ÖØ-öø-ɏЀ-ӿא-תء-يٮ-ۓ０-９Ａ-Ｚａ-ｚ"
_WORD = re.compile(rf"[ァ-ー]{{1,40}}|[ｦ-ﾟ]{{1,40}}|[{_LETTERS}{_OPTIONAL_MARKS}]{{1,80}}")
_MARK = re.compile(f"[{_OPTIONAL_MARKS}]")
_ALIKE = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "æ": "ae", "ø": "oe", "œ": "oe", "å": "aa", "ё": "е"}
    | dict(zip("أإآٱىیةک", "ااااييهك", strict=True))
)


def _plain(word: str) -> str:
    return _MARK.sub("", unicodedata.normalize("NFKC", word))


def _key(word: str) -> str:
    return word.lower() if word.isascii() else _plain(word).casefold().translate(_ALIKE)


def foldable_words(texts: Iterable[str]) -> list[str]:
    """All that folding needs of them, but for the words that are written in one way alone."""
    words = (word for text in texts if not text.isascii() for word in _WORD.findall(text))
    return sorted(word for word in words if _key(word) != word.lower() or not unicodedata.is_normalized("NFKD", word))


class Folder:
    def __init__(self, training_texts: Iterable[str]) -> None:
        counts = Counter(word for text in training_texts for word in _WORD.findall(text))
        self.known = {word.lower() for word in counts}
        self.spellings = {_key(word): word for word in sorted(counts, key=lambda word: (counts[word], word))}
        self.changes_ascii = any(key.isascii() and key not in self.known for key in self.spellings)

    def __call__(self, text: str) -> str:
        return _WORD.sub(self._folded, text) if self.changes_ascii or not text.isascii() else text

    def _folded(self, found: re.Match[str]) -> str:
        return word if (word := found[0]).lower() in self.known else self.spellings.get(_key(word)) or _plain(word)
