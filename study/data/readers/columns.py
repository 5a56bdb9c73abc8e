"""What a user may say about how their file is to be read."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

USUAL_NAMES = {
    "text": ("text", "sentence", "utterance", "query"),
    "label": ("label", "intent", "category"),
}
# Normalising takes the square of a run of accents, and holds up all threads. So a long run is cut.
_PIECE = re.compile(r"(?s).{1,100}\w*\W{0,100}")


@dataclass(frozen=True)
class Columns:
    text: str | None = None
    label: str | None = None
    unknown_label: str | None = None
    layout: str | None = None
    language: str | None = None
    encoding: str | None = None
    intents: tuple[str, ...] = ()
    """Labels that are intents, whatever they look like."""

    @staticmethod
    def of(options: Any, intents: Iterable[str] = ()) -> "Columns":
        """From those of these options that a command has. `intents` are those of the model that the file is for."""
        names = ("text_column", "label_column", "unknown_label", "layout", "language", "encoding")
        columns = Columns(*(getattr(options, name, None) for name in names))  # type: ignore[arg-type]
        return replace(columns, intents=(*getattr(options, "keep_intent", ()), *intents))

    def places(self, role: str, header: list[str]) -> list[int]:
        given = getattr(self, role)
        wanted = [as_name(given)] if given else [name + s for name in USUAL_NAMES[role] for s in ("", "s")]
        taken = as_name((self.label if role == "text" else self.text) or "")
        return [place for place, name in enumerate(map(as_name, header)) if name in wanted and name != taken]

    def wants_language(self, tag: str) -> bool:
        """`en` stands for `en-us` too."""
        return not self.language or f"{tag}-".lower().startswith(f"{self.language}-".lower().replace("_", "-"))


def clean(text: str) -> str:
    """One spelling for text that looks the same, and none of the halves of characters that JSON allows."""
    if text.isascii():
        return text
    pieces = _PIECE.findall(re.sub("[\ud800-\udfff]", "\ufffd", text))
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces).replace("\xa0", " ")


def as_name(cell: str) -> str:
    return clean(cell).strip().lstrip("\ufeff").casefold()
