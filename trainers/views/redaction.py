"""Taking the identifiers out of a customer's message, before anything encodes it. Needs no torch.

No list could hold every name, and an encoder's vocabulary holds many. So a word stays only if it is known to be
harmless: the bot's own sentences have it, or the lists in `common_words/` do. Stored models find their corrections
by what this leaves of a message, so a change to the rules or the lists needs a new format of model.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

# A word that so many different messages of a new intent share is what the intent is about.
FEWEST_SHARING = 3

_SYLLABLES = "\u3005\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
# Thai, Lao, Tibetan, Burmese, Khmer and hiragana. Katakana's runs are words, so they need no pieces.
_UNSPACED = f"{_SYLLABLES}\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3041-\u309f"
_IS_SYLLABLE = re.compile(f"[{_SYLLABLES}]")
# A piece of such a script is about a word: four letters, or two characters that are each a syllable.
_LETTERS_IN_A_PIECE = 4
_LONGEST_WORD = 60

_STREET = r"\d\w{0,8},?(?: [a-z']{1,30}){1,3} (?:street|st|road|rd|avenue|ave|lane|drive|boulevard|blvd)\b"
_LINK = rf"(?:https?://|www\.)[^\s{_UNSPACED}]*"
_SIGN_OF_A_CODE = re.compile(r"[@_]|\w\.\w\w")
_TITLE = re.compile(r"(?:\bname(?: is|'s|:)|\b(?:mr|mrs|ms|miss|dr)\.?) +$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?\n¿¡。！？]")
_PAUSE = re.compile("[.,;!?。，！？]")
_HYPHEN = re.compile("[-/]")
_CONTRACTION = re.compile(r"'(?:s|m|d|re|ve|ll)$")
_ENDINGS = (
    (re.compile(r"(?<=\w\w)ie[sd]$"), "y"),
    (re.compile(r"(?<=\w{3})s$|(?<=[sxzho])es$|(?<=\w{3})ed$|(?<=\w\w)ings?$"), ""),
    (re.compile(r"(?<=\w\w)(?:ed|ings?)$"), "e"),
    (re.compile(r"(?<=\w\w)(\w)\1(?:ed|ings?)$"), r"\1"),
)


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These go even if the bot's own sentences have them.
_NUMBERS = _set_of(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million "
    "cero uno dos tres cuatro cinco seis siete ocho nueve eins zwei drei vier fünf sechs sieben acht neun "
    "zéro deux trois quatre cinq sept huit neuf"
)
_ALSO_NAMES = _set_of(
    "april art august bill black brown case cash chase cook day dawn faith frank grace grant gray green hall hill hope "
    "jack joy june king lane long love mark max may miles page park pat price rich rob rose sue summer white will wood "
    "young"
)
_PARTS_OF_NAMES = _set_of("al bin da de del den der di du el la le van von")


class _Token(NamedTuple):
    """A word, a code, or one character of a script without spaces."""

    start: int
    end: int
    keys: tuple[str, ...]
    """The word in lower case, or the pieces that cover the character. A number or an address has none."""


@dataclass(frozen=True)
class Vocabulary:
    """The words of a bot's own sentences, as digests."""

    digests: frozenset[str] = frozenset()
    additions: tuple[frozenset[str], ...] = ()
    """Those of them that each update has brought. Each such update starts a generation."""

    def grown_to(self, larger: "Vocabulary") -> "Vocabulary":
        """Return the next generation, if `larger` has new words."""
        new = larger.digests - self.digests
        return Vocabulary(larger.digests, (*self.additions, new)) if new else self

    def with_words_of(self, texts: Iterable[str]) -> "Vocabulary":
        """Return it with the words of texts that are no secret."""
        return self._with({key for text in texts for token in _tokens(text) for key in token.keys})

    def with_intent(self, name: str, messages: Iterable[str]) -> "Vocabulary":
        """Return it with the words of a new intent's name, and those that several of its messages share."""
        words_of_name = re.sub(r"(?<=[a-z])(?=[A-Z])|[_./-]", " ", name)
        named = self.with_words_of([words_of_name])
        # A word with a capital may be a name.
        keys_of_each = [frozenset(_keys_without_capitals(message)) for message in messages]
        shared = frozenset().union(*keys_of_each)
        harmless = frozenset(filter(named._is_harmless, shared))
        while True:
            # Messages that differ only in words that will go are copies, and count once.
            kept = shared | harmless
            uses = Counter(key for keys in {keys & kept for keys in keys_of_each} for key in keys)
            still_shared = frozenset(key for key, count in uses.items() if count >= FEWEST_SHARING)
            if still_shared == shared:
                return named._with(shared)
            shared = still_shared

    def redacted(self, text: str, mark: str = "", lightly: bool = False) -> str:
        """Return the text without its numbers, addresses, names and rare words. `mark` stands where any were.

        With `lightly`, any word stays that has neither a capital nor a digit.
        """
        tokens = list(_tokens(text))
        stays = self._which_stay(text, tokens, lightly)
        if all(stays):
            return text
        parts: list[str] = []
        end, removed = 0, []
        # An empty word at the end closes the last run of identifiers.
        for token, is_kept in zip([*tokens, _Token(len(text), len(text), ())], [*stays, True], strict=True):
            if not is_kept:
                removed.append(token)
                continue
            gap = text[end : token.start]
            if removed:
                before, after = text[end : removed[0].start], text[removed[-1].end : token.start]
                pause = (_pause_in(after) or _pause_in(before)) if parts else ""
                gap = f" {mark}{_symbols_in(gap)}".rstrip() + f"{pause} "
            parts += [gap, text[token.start : token.end]]
            end, removed = token.end, []
        return "".join(parts).strip()

    def redacted_by_generation(self, text: str, mark: str) -> list[str]:
        """Return what each generation leaves of the text, the oldest first."""
        forms = [self.redacted(text, mark)]
        keys = {key for token in _tokens(text) for key in token.keys} if self.additions else ()
        asked = {_digest(form) for key in keys for part in {key, *_HYPHEN.split(key)} for form in _forms(part)}
        known = self.digests.intersection(asked)
        for added in reversed(self.additions):
            if known.isdisjoint(added):
                forms.append(forms[-1])
            else:
                known -= added
                forms.append(Vocabulary(known).redacted(text, mark))
        return forms[::-1]

    def own_words_in(self, text: str) -> str:
        """Return the text without the words that the bot's own sentences lack, even common ones."""
        parts, end = [], 0
        for token in _tokens(text):
            if not any(map(self._is_own, token.keys)):
                parts.append(text[end : token.start])
                end = token.end
        return " ".join([*parts, text[end:]])

    def _with(self, keys: Iterable[str]) -> "Vocabulary":
        return Vocabulary(self.digests | {_digest(key) for key in keys})

    def _which_stay(self, text: str, tokens: list[_Token], lightly: bool) -> list[bool]:
        words = [text[token.start : token.end] for token in tokens]
        stays = [any(map(self._is_harmless, token.keys)) for token in tokens]
        for place, token in enumerate(tokens if lightly else ()):
            stays[place] |= bool(token.keys) and not words[place][0].isupper()
        is_shouted = not any(word != word.upper() for word, is_known in zip(words, stays, strict=True) if is_known)
        for place, token in enumerate(tokens):
            if stays[place] and _has_capital(words[place]) and place:
                gap = text[tokens[place - 1].end : token.start]
                if _TITLE.search(text[max(token.start - 12, 0) : token.start]):
                    stays[place] = False
                elif not is_shouted and not _SENTENCE_END.search(gap):
                    goes_on_a_name = gap == " " and not stays[place - 1]
                    stays[place] = not goes_on_a_name and self._is_no_name(words[place])
        for place in reversed(range(len(tokens) - 1)):
            if words[place].lower() in _PARTS_OF_NAMES and not stays[place + 1]:
                stays[place] = False
        return stays

    def _is_own(self, key: str) -> bool:
        return any(_digest(form) in self.digests for form in _forms(key))

    def _is_harmless(self, key: str) -> bool:
        if key in _NUMBERS:
            return False
        if not _common_words().isdisjoint(_stems(key)) or self._is_own(key) or _is_like_c_sharp(key):
            return True
        parts = _HYPHEN.split(key)
        return len(parts) > 1 and all(map(self._is_harmless, parts))

    def _is_no_name(self, word: str) -> bool:
        """Tell whether a word that has a capital inside a sentence is known to be something else."""
        key = _key(word)
        if len(key) == 1 or _CONTRACTION.sub("", key) in _ALSO_NAMES:
            return False
        return word in _common_words() or self._is_own(key) or _is_like_c_sharp(key)


def _tokens(text: str) -> Iterator[_Token]:
    for found in _token_pattern().finditer(text):
        start, written = found.start(), found[0]
        if found["unspaced"]:
            yield from _characters(written, start)
        elif found["address"] or _is_a_code(written):
            yield _Token(start, found.end(), ())
        else:
            yield _Token(start, found.end(), (_key(written),))


@cache
def _token_pattern() -> re.Pattern[str]:
    # Vowel marks and joiners are part of a word, and \w has none of them. Variation selectors belong to emoji.
    codes = (code for code in range(0x1F000) if not 0xFE00 <= code <= 0xFE0F)
    marks = "".join(chr(code) for code in codes if unicodedata.category(chr(code)).startswith("M"))
    letter = rf"(?:(?![{_UNSPACED}])[\w{marks}\u200c])"
    word = rf"@?{letter}+(?:[-'’./@+%=]{{1,3}}{letter}+)*"
    return re.compile(
        rf"(?P<address>{_LINK}|{_STREET})|(?P<unspaced>[{_UNSPACED}]+)|[a-z](?:\+\+|#)(?!\w)|{word}", re.IGNORECASE
    )


def _characters(run: str, offset: int) -> Iterator[_Token]:
    """Yield a token for each character of a run without spaces, with the pieces that it is part of."""
    covering: list[list[str]] = [[] for _ in run]
    for start in range(len(run)):
        end, letters = start, 0
        while end < len(run) and letters < _LETTERS_IN_A_PIECE and not run[end].isnumeric():
            letters += 2 if _IS_SYLLABLE.match(run[end]) else 1
            end += 1
        if letters >= _LETTERS_IN_A_PIECE:
            for place in range(start, end):
                covering[place].append(run[start:end])
    for place, pieces in enumerate(covering, offset):
        yield _Token(place, place + 1, tuple(pieces))


def _is_a_code(word: str) -> bool:
    return len(word) > _LONGEST_WORD or bool(_SIGN_OF_A_CODE.search(word)) or any(map(str.isnumeric, word))


def _keys_without_capitals(text: str) -> Iterator[str]:
    for token in _tokens(text):
        if not text[token.start].isupper():
            yield from token.keys


def _key(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


@lru_cache(maxsize=1 << 13)
def _stems(key: str) -> frozenset[str]:
    """Return the word, and what it may be an English inflection of."""
    bare = _CONTRACTION.sub("", key)
    return frozenset({key, bare, *(ending.sub(replacement, bare) for ending, replacement in _ENDINGS)})


def _forms(key: str) -> set[str]:
    return {*_stems(key), f"{key}s"}


def _has_capital(word: str) -> bool:
    return word[0].isupper() and _CONTRACTION.sub("", _key(word)) != "i"


def _is_like_c_sharp(key: str) -> bool:
    return key.endswith(("+", "#"))


def _symbols_in(text: str) -> str:
    """Return the emoji and currency signs, which mean something. Other signs may be part of an identifier."""
    return "".join(sign for sign in text if unicodedata.category(sign) in ("So", "Sc"))


def _pause_in(gap: str) -> str:
    """Return the sign that ends a clause there, if any."""
    found = _PAUSE.search(gap)
    return found[0] if found else ""


def _digest(key: str) -> str:
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=6).hexdigest()


@cache
def _common_words() -> frozenset[str]:
    """Return the lists' words and pieces. A word that is always written with a capital is there in both forms."""
    lists = Path(__file__).with_name("common_words").glob("*.txt")
    text = " ".join(path.read_text(encoding="utf-8") for path in lists)
    return frozenset({*text.split(), *(key for token in _tokens(text) for key in token.keys)})
