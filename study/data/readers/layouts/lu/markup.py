"""From a `.lu` sentence or pattern to plain words."""

import re
from collections.abc import Mapping, Sequence

from study.data.readers.layouts.slots import SlotFiller
from study.data.readers.source import Source

# Each matches only an innermost pair, and none that a backslash protects.
_LABELLED = re.compile(r"(?<!\\)\{[^{}=]++=([^{}]*+)\}")
_CHOICE = re.compile(r"(?<!\\)\(([^()|]*+)\|[^()]*+\)")
_OPTIONAL = re.compile(r"(?<!\\)\[([^\[\]]*+)\]")
_SLOT = re.compile(r"(?<!\\)\{\s*+@?([^{}:]++)(?::[^{}]*+)?\}")
_ESCAPED = re.compile(r"\\([{}\[\]()|])")
_MOST_NESTING = 10


class Markup:
    def __init__(self, source: Source, values: Mapping[str, Sequence[str]]) -> None:
        self._source = source
        self._values = values
        self._filler = SlotFiller(source, _SLOT)

    def plain(self, text: str) -> str:
        """Keep an entity's words, a pattern's optional parts and the first of its choices, and fill its slots."""
        self._source.notice(entities=_LABELLED.search(text))
        text = _unwrapped(text, _LABELLED)
        if is_pattern(text):
            text = _unwrapped(_unwrapped(text, _CHOICE), _OPTIONAL)
            text = " ".join(self._filler.filled(text, self._values).split())
        return _ESCAPED.sub(r"\1", text)


def is_pattern(text: str) -> bool:
    """Tell whether a sentence has a slot, a choice or an optional part."""
    text = _unwrapped(text, _LABELLED)
    return any(markup.search(text) for markup in (_SLOT, _CHOICE, _OPTIONAL))


def _unwrapped(text: str, markup: re.Pattern[str]) -> str:
    """Replace each match of the markup with the words inside it, from the innermost outward."""
    for _ in range(_MOST_NESTING):
        text, changes = markup.subn(lambda match: match[1].strip() if markup is _LABELLED else match[1], text)
        if not changes:
            break
    return text
