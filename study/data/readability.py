"""Which texts a model's tokenizer cannot read as words."""

import re
import unicodedata
from collections.abc import Sequence

from trainers.pretrained.tokenizing import TextTokenizer

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"

# Above this share of unknown tokens in a text, the encoder mostly sees placeholders.
_UNKNOWN_SHARE = 0.3
# A tokenizer that knows a language has about 0.3 tokens for each letter.
_TOKENS_A_LETTER = 0.75
_FEWEST_LETTERS = 8
# A Chinese, Japanese or Korean character may well be a token of its own.
_LETTERS_IN_A_WIDE_ONE = 2

_SAMPLE = 500
_WORDS_OF_A_TEXT = 20
# Any vocabulary has most strings of up to three letters.
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_MOST_WORDS_LACKING = 0.4
_MOST_UNREADABLE = 0.1


def unreadable(texts: Sequence[str], tokenizer: TextTokenizer) -> list[bool]:
    """Tell for each text whether the tokenizer turns much of it into unknown tokens, or spells it letter by letter."""
    answers = []
    for text, ids in zip(texts, tokenizer.own_ids(texts), strict=True):
        unknown_tokens = sum(token in tokenizer.unknown_ids for token in ids)
        answers.append(unknown_tokens > _UNKNOWN_SHARE * len(ids) or _is_spelt_out(text, len(ids)))
    return answers


def _is_spelt_out(text: str, tokens: int) -> bool:
    """Tell whether a text of mostly non-ASCII letters has about as many tokens as letters."""
    if text.isascii():
        return False
    letters = [c for c in text if unicodedata.category(c)[0] in "LM"]
    foreign = [c for c in letters if not c.isascii()]
    size = sum(_LETTERS_IN_A_WIDE_ONE if unicodedata.east_asian_width(c) == "W" else 1 for c in letters)
    # Digits and punctuation may each be a token in any language.
    others = sum(not c.isspace() for c in text) - len(letters)
    return size >= _FEWEST_LETTERS and 2 * len(foreign) > len(letters) and tokens - others > _TOKENS_A_LETTER * size


def needs_multilingual_model(texts: Sequence[str], tokenizer: TextTokenizer) -> bool:
    """Tell whether many of these texts are unreadable, or the tokenizer's vocabulary lacks many of their words."""
    sample = texts[:: 1 + len(texts) // _SAMPLE]
    words = [word for text in sample for word in _LONG_WORD.findall(text.lower())[:_WORDS_OF_A_TEXT]]
    known = {word for word in set(words) if tokenizer.has_word(word)}
    lacking = sum(word not in known for word in words) > _MOST_WORDS_LACKING * len(words)
    return lacking or sum(unreadable(sample, tokenizer)) > _MOST_UNREADABLE * len(sample)
