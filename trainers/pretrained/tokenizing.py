"""A model's tokenizer, with its prompt and our limit on the length. Needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from tokenizers import Tokenizer

# Far more than any real text has. It bounds the work on a huge one.
MOST_CHARACTERS_A_TOKEN = 100


@lru_cache(maxsize=8)
def _parsed(tokenizer_json: str, max_length: int, truncates_left: bool) -> Any:
    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_length, direction="left" if truncates_left else "right")
    return tokenizer


@lru_cache(maxsize=1)
def _encoded(tokenizer: Any, texts: tuple[str, ...]) -> list[Any]:
    """A prediction asks four questions of the same texts in a row."""
    return tokenizer.encode_batch_fast(list(texts))


@dataclass(frozen=True)
class TextTokenizer:
    tokenizer_json: str
    max_length: int
    prompt: str = ""
    lowercase: bool = False
    truncates_left: bool = False

    @cached_property
    def _tokenizer(self) -> Any:
        return _parsed(self.tokenizer_json, self.max_length, self.truncates_left)

    def _encode(self, texts: Sequence[str], prompt: str = "") -> list[Any]:
        most = self.max_length * MOST_CHARACTERS_A_TOKEN
        cut = [prompt + (text[-most:] if self.truncates_left else text[:most]) for text in texts]
        return _encoded(self._tokenizer, tuple(map(str.lower, cut) if self.lowercase else cut))

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """What the model is given: at least one token for each text."""
        return [encoding.ids or [0] for encoding in self._encode(texts, self.prompt)]

    def own_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Without the prompt and the special tokens around each text."""
        return [
            [token for token, special in zip(encoding.ids, encoding.special_tokens_mask, strict=True) if not special]
            for encoding in self._encode(texts)
        ]

    def truncated(self, texts: Sequence[str]) -> list[bool]:
        most, encodings = self.max_length * MOST_CHARACTERS_A_TOKEN, self._encode(texts, self.prompt)
        return [bool(e.overflowing) or len(text) > most for text, e in zip(texts, encodings, strict=True)]

    @property
    def prompt_length(self) -> int:
        """With the special token before it."""
        (encoding,) = self._encode([self.prompt])
        return len(encoding.ids) - sum(encoding.special_tokens_mask[-1:]) if self.prompt else 0

    @cached_property
    def unknown_ids(self) -> set[int]:
        return {self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")} - {None}

    def has_word(self, word: str) -> bool:
        """As one token, in the middle of a sentence."""
        before, after = self.own_ids(["a", f"a {word}"])
        return len(after) == len(before) + 1 and after[-1] not in self.unknown_ids

    def reads_nothing(self, texts: Sequence[str]) -> list[bool]:
        """Whether each has no tokens, or unknown ones with at most punctuation beside them."""
        return [
            not ids or (not self.unknown_ids.isdisjoint(ids) and not any(map(self._is_wordlike, ids)))
            for ids in self.own_ids(texts)
        ]

    def _is_wordlike(self, token: int) -> bool:
        return token not in self.unknown_ids and any(map(str.isalnum, self._tokenizer.id_to_token(token)))
