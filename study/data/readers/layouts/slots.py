"""Sentences that name a slot in place of its words, as in "fly to {city}"."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from study.data.readers.source import Source
from study.text import first_few

_SLOT = re.compile(r"\{([^{}]+)\}")


def name_slot_answers(source: Source, slots: list[str]) -> None:
    """Warn that the samples of these slots are not read. With no slots, do nothing."""
    if slots:
        source.warnings.append(f"Not read, as they answer a question for a slot: the samples of {first_few(slots)}.")


class SlotFiller:
    """Each slot takes its values in turn. One with none, as of a built-in type, is read as its name."""

    def __init__(self, source: Source, pattern: re.Pattern[str] = _SLOT) -> None:
        self._source = source
        self._pattern = pattern
        self._uses: Counter[str] = Counter()

    def filled(self, text: str, values: Mapping[str, Sequence[str]]) -> str:
        """Return the text with each slot replaced by its next value."""

        def words(slot: re.Match[str]) -> str:
            # Alexa's older form has an example too: {Paris|city}.
            example, _, name = slot[1].strip().rpartition("|")
            choices = values.get(name) or [re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", name).lower()]
            self._uses[name] += 1
            self._source.notice(entities=True)
            return example or choices[(self._uses[name] - 1) % len(choices)]

        self._source.ledger.settle_texts([text])
        return self._pattern.sub(words, text)
