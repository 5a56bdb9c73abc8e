"""CLINC150's JSON: pairs of text and label under train, val and test, and under oos_train and so on."""

from collections import defaultdict

from study.data.dataset import SPLIT_OF_NAME, Row, Splits
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source


def read(source: Source) -> Splits | None:
    match source.json_object:
        case {"train": [[str(), str()], *_]} as content:
            splits: dict[str, list[Row]] = defaultdict(list)
        case _:
            return None
    for key in sorted(content, key=lambda key: key.startswith("oos_")):
        if split := SPLIT_OF_NAME.get(key.removeprefix("oos_")):
            pairs = shaped(list[tuple[str, str]], content[key], key)
            splits[split] += [Row(text, None if label == "oos" else label) for text, label in pairs]
    return splits
