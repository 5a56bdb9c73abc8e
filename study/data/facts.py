"""What was read from a file, and all that a user should know about it."""

from typing import Any

from study.data.folds import FEWEST_INTENTS
from study.data.loading import completed
from study.data.readers.reading import Contents
from study.data.summary import data_warnings, label_sizes
from study.text import count
from trainers.errors import BadInput
from trainers.pretrained.repository import open_repository
from trainers.pretrained.tokenizing import TextTokenizer
from trainers.settings import Settings

_LEFT_OUT = {
    "entities": "Its entities are stripped, and their words stay in the sentences. A model here finds no entities.",
    "contexts": "Its contexts are stripped, so every intent is valid at every turn. Give `allowed` when you predict.",
}


def facts_of(contents: Contents, model: str) -> dict[str, Any]:
    """Return the counts and warnings that `study check` shows, for the dataset that `run` would make of a file."""
    dataset = completed("checked", contents)
    sizes = label_sizes(dataset)
    warnings = list(dataset.warnings)
    if len(dataset.intents) < FEWEST_INTENTS:
        warnings.append(
            f"It has {count(len(dataset.intents), 'intent')}. `study run` needs 2, and a search {FEWEST_INTENTS}."
        )
    warnings += [_LEFT_OUT[kind] for kind in contents.left_out]
    try:
        repository = open_repository(model)
        # transformers would take seconds to import.
        tokenizer_json = (repository.folder / repository.needed("tokenizer.json")).read_text(encoding="utf-8")
        tokenizer = TextTokenizer(tokenizer_json, Settings().encoder.max_length)
    except BadInput as error:
        tokenizer = None
        warnings.append(f"The texts' lengths and language are not checked. {error}")
    return {
        "layout": contents.layout,
        "rows": sizes.total(),
        "splits": {split: len(rows) for split, rows in contents.splits.items()},
        "out_of_scope": sizes.pop(None, 0),
        "intents": dict(sizes.most_common()),
        "warnings": warnings + list(data_warnings(dataset, tokenizer, emoji=True)),
    }
