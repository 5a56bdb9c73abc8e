"""Noisy copies of training sentences, which are more like live messages than a bot's tidy examples are.

No noise changes what a sentence asks for: only listed words are dropped, and only long words get a typo.
"""

import random
import re
from collections.abc import Sequence

_DROPPABLE = frozenset(["a", "an", "the", "my", "please", "just", "some", "really", "kindly"])
_OPENINGS = (
    *("hi", "hey", "hello,", "ok so", "um", "sorry,", "excuse me,", "quick question,", "please", "yes", "well,"),
    *("can you help me,", "i was wondering,", "good morning,", "one more thing,"),
)
_ENDINGS = ("please", "thanks", "thank you", "pls", "if you can", "for me", "asap", "right away", "sir", "ok")
_NAMES = ("Anna", "Ben", "Chen", "Diego", "Fatima", "Ivan", "Kofi", "Mei", "Nok", "Olga", "Priya", "Sam", "Yuki")
_LONG_WORD = re.compile(r"\b[^\W\d_]{7,}\b|\b[a-zA-Z]{5,}\b(?!['’])")
_ENGLISH_WORD = re.compile(r"\b(?:the|my|to|you|is|what|how|for|of|and)\b", re.IGNORECASE)
_LEAST_ENGLISH_SHARE = 0.25
_FEWEST_WORDS_TO_DROP_ONE = 4


def noisy_copies(texts: Sequence[str], seed: int) -> list[str]:
    """Return one noisy copy of each text. Words of filler are added only if the texts are in English."""
    draw = random.Random(seed)
    english_texts = sum(bool(_ENGLISH_WORD.search(text)) for text in texts)
    is_english = english_texts >= _LEAST_ENGLISH_SHARE * len(texts)
    return [_noisy(text, is_english, draw) for text in texts]


def _noisy(text: str, is_english: bool, draw: random.Random) -> str:
    """Apply each kind of noise to a text, by that kind's chance."""
    if is_english and draw.random() < 0.5:
        text = _without_a_small_word(text, draw)
    if draw.random() < 0.5:
        text = _with_typo(text, draw)
    if is_english and draw.random() < 0.35:
        text = f"{draw.choice(_OPENINGS)} {text}"
    if is_english and draw.random() < 0.3:
        text = f"{text} {draw.choice(_ENDINGS)}"
    if draw.random() < 0.2:
        detail = draw.choice([draw.choice(_NAMES), str(draw.randrange(10 ** draw.randint(2, 6)))])
        text = draw.choice([f"{text} {detail}", f"{detail}, {text}"])
    return text


def _without_a_small_word(text: str, draw: random.Random) -> str:
    """Drop one word that carries no meaning, if the text has one to spare."""
    words = text.split()
    places = [place for place, word in enumerate(words) if word.lower() in _DROPPABLE]
    if len(words) < _FEWEST_WORDS_TO_DROP_ONE or not places:
        return text
    del words[draw.choice(places)]
    return " ".join(words)


def _with_typo(text: str, draw: random.Random) -> str:
    """Drop, double or swap a letter of one long word. Its first two stay, as they may be the "un" of "unlock"."""
    long_words = list(_LONG_WORD.finditer(text))
    if not long_words:
        return text
    word = draw.choice(long_words)
    place = draw.randrange(word.start() + 2, word.end() - 1)
    letter, following = text[place], text[place + 1]
    mistyped = draw.choice([following, letter + letter + following, following + letter])
    return text[:place] + mistyped + text[place + 2 :]
