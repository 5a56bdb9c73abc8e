"""One spelling for what looks the same, and the labels that mean out of scope."""

import re
import unicodedata
from functools import lru_cache

# Without case and punctuation. These could also be an intent's name, so the user is told how they are taken.
DOUBTFUL_MARKS = {"none", "unknown", "irrelevant", "offtopic", "fallback"}
_MARKS = {
    *DOUBTFUL_MARKS,
    *("oos", "ood", "outofscope", "outofdomain", "nointent", "unk", "nomatch", "nonodesdetected"),
    *("nlufallback", "fallbackintent", "defaultfallbackintent", "amazonfallbackintent"),
}
# Normalising takes the square of a run of accents, and holds up all threads. So a long run is cut.
_PIECE = re.compile(r"(?s).{1,100}\w*\W{0,100}")
# Joiners are part of the spelling in Persian, in Indian scripts and between emoji.
_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    "|(?<![^\0-\x7f])[\u200c\u200d]|[\u200c\u200d](?![^\0-\x7f])"
)


def clean(text: str) -> str:
    """Normalise a text to NFC with plain spaces, and replace the halves of characters that JSON allows."""
    if text.isascii():
        return text
    pieces = _PIECE.findall(re.sub("[\ud800-\udfff]", "\ufffd", text))
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces).replace("\xa0", " ")


def visible(text: str) -> str:
    """Return a text without invisible characters, and with single spaces between its words."""
    if not text.isascii():
        text = clean(_INVISIBLE.sub("", text))
    return " ".join(text.split())


as_label = lru_cache(maxsize=10_000)(visible)


def as_name(cell: str) -> str:
    """Spell a cell as names of columns are compared: without case, extra spaces or invisible characters."""
    return visible(cell).casefold()


def label_key(label: str) -> str:
    """Return a key that is equal for `set_alarm`, `Set alarm` and `set-alarm.`, but not for `c++` and `c#`."""
    return re.sub(r"(?<=\w)[ -](?=\w)", "_", unicodedata.normalize("NFKC", label).casefold().removesuffix("."))


def bare(label: str) -> str:
    """Return only a label's letters and digits, without case."""
    return re.sub(r"[\W_]", "", label.casefold())


def is_a_mark(label: str) -> bool:
    """Tell whether a label is one of the usual ways to mark a row as out of scope, such as `oos`."""
    return bare(label) in _MARKS
