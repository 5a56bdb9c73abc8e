"""What the formats of answers share."""

from collections.abc import Iterable

from study.data.readers.table import distinct_names
from study.model.prediction import Prediction

Kept = dict[str, str]
"""These are the other cells of a text's row, by their columns. Without `--keep-columns` there are none."""

Answers = Iterable[tuple[list[Prediction], list[Kept]]]
"""These are batches of predictions, each with the kept cells of its rows."""


def beside_kept_columns(names: list[str], kept_names: list[str]) -> list[str]:
    """Return the names of our columns and then of the kept ones. One that has a name of ours gets a prefix."""
    renamed = [f"input_{name}" if name in names else name for name in kept_names]
    return distinct_names(names + renamed)
