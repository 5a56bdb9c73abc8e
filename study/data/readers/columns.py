"""What a user may say about how their file is to be read, and what the usual names of columns mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from study.data.readers.spelling import as_name, bare

USUAL_NAMES = {
    "text": ("text", "sentence", "utterance", "utt", "query"),
    "label": ("label", "intent", "category"),
}
_NAME_ENDINGS = ("text", "name", "str", "string")
SPLIT_COLUMNS = ("split", "partition", "dataset", "set", "subset", "fold", "usage", "type")
# What tells the tables of `evaluate --errors`, of `discover` and of `predict`.
_ERRORS = {"predicted", "closest_example"}
_GROUPS = {"group", "keywords", "nearest"}
_ANSWERS = {"nearest", "score"}
TELLING_NAMES = {*SPLIT_COLUMNS, *_ERRORS, *_GROUPS, *_ANSWERS}


def is_picked(header: list[str]) -> bool:
    """Tell whether this is the header of a list of errors or of rejected messages, as our own commands write them."""
    names = set(map(as_name, header))
    return names >= _ERRORS or names >= _GROUPS


def has_guesses(header: list[str]) -> bool:
    """Tell whether this is the header of `predict`'s output, whose `intent` is a model's answer.

    The user's own column of that name is then `input_intent`.
    """
    return set(map(as_name, header)) >= _ANSWERS


@dataclass(frozen=True)
class Columns:
    """This holds what a user has said about how their file is to be read."""

    text: str | None = None
    label: str | None = None
    unknown_label: str | None = None
    layout: str | None = None
    language: str | None = None
    encoding: str | None = None
    intents: tuple[str, ...] = ()
    """These labels are intents, whatever they look like."""

    @staticmethod
    def of(options: Any, intents: Iterable[str] = ()) -> "Columns":
        """Gather a command's options about reading. `intents` are those of the model that the file is for."""
        names = ("text_column", "label_column", "unknown_label", "layout", "language", "encoding")
        given: list[Any] = [getattr(options, name, None) for name in names]
        given.append((*getattr(options, "keep_intent", ()), *intents))
        return Columns(*given)

    def places(self, role: str, header: list[str]) -> list[int]:
        """Return the indices of the header's columns that could have this role, which is "text" or "label"."""
        given = getattr(self, role)
        usual = {*USUAL_NAMES[role], *(f"{name}s" for name in USUAL_NAMES[role])}
        wanted = {as_name(given)} if given else usual
        if "intent" in wanted and has_guesses(header):
            wanted = wanted - {"intent"} | {"input_intent"}
        taken = as_name((self.label if role == "text" else self.text) or "")
        return [place for place, name in enumerate(map(as_name, header)) if name in wanted and name != taken]

    def name_places(self, header: list[str]) -> list[int]:
        """Find the columns that may name numbered labels, such as `label_text`. With --label-column there are none."""
        labels = [] if self.label else [as_name(header[place]) for place in self.places("label", header)]
        wanted = {label + ending for label in labels for ending in _NAME_ENDINGS}
        texts = self.places("text", header)
        return [place for place, name in enumerate(header) if bare(name) in wanted and place not in texts]

    def wants_language(self, tag: str) -> bool:
        """Tell whether --language allows this language tag. `en` allows `en-us` too, and no option allows all."""
        return not self.language or f"{tag}-".lower().startswith(f"{self.language}-".lower().replace("_", "-"))
