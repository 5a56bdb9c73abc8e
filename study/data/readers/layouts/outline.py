"""Text that has a heading for each intent and a bullet for each sentence, as Rasa's Markdown and `.lu` do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE = re.compile(r"(?P<indent>\s*)(?P<mark>#+|[-*+])?\s*(?P<text>.*)", re.DOTALL)


class OutlineLine(NamedTuple):
    indent: int
    mark: str
    """This is a heading's number signs or a bullet's sign. Any other line has none."""
    text: str

    @property
    def is_heading(self) -> bool:
        return self.mark.startswith("#")

    @property
    def is_bullet(self) -> bool:
        return bool(self.mark) and not self.is_heading


def lines_of(text: str) -> Iterator[OutlineLine]:
    """Give the lines that hold anything but a bullet's sign or a rule such as `---`."""
    # Joined files have a byte-order mark in their middle.
    for line in re.split("[\r\n]", text.replace("\ufeff", "")):
        match = _LINE.fullmatch(line.rstrip())
        if match and line.strip().strip("-*+ "):
            yield OutlineLine(len(match["indent"]), match["mark"] or "", match["text"])
