"""CLINC150's JSON: pairs of text and label under train, val and test, and under oos_train and so on."""

from collections import defaultdict

from study.data.dataset import Row, Splits, split_named
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source


def read(source: Source) -> Splits | None:
    """Return the rows of CLINC150's JSON by split, or None if the source is not that."""
    match source.json_object:
        case {"train": [[str(), str()], *_]} as content:
            splits: dict[str, list[Row]] = defaultdict(list)
        case _:
            return None
    for key in sorted(content, key=lambda key: key.startswith("oos_")):
        if split := split_named(key.removeprefix("oos_")):
            pairs = shaped(list[tuple[str, str]], content[key], key)
            splits[split] += [Row(text, None if key.startswith("oos_") else label) for text, label in pairs]
    return splits
