"""Tables that a Python caller holds. They pass through a file, so that they get the checks that a file gets."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from study.data.dataset import SPLITS, Dataset, split_named
from study.data.loading import load_dataset
from study.data.readers.columns import Columns
from trainers.errors import BadInput, unknown_name

_SHOWN_AS = "Your table"


def is_table(value: object) -> bool:
    """Tell whether this is a table of pandas, Arrow, Polars or Hugging Face, or a dictionary of columns or tables."""
    return isinstance(value, Mapping) or hasattr(value, "columns") or hasattr(value, "column_names")


@contextmanager
def as_file(table: Any, name: str = "table") -> Iterator[Path]:
    """Write a table, or a dictionary of tables by split, to a temporary place, and yield its path."""
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(table, Mapping) and table and all(map(is_table, table.values())):
            path = Path(scratch, name)
            path.mkdir()
            for given, part in table.items():
                split = split_named(str(given))
                if not split or (path / f"{split}.parquet").exists():
                    raise unknown_name("or repeated split", str(given), SPLITS)
                _write(part, path / f"{split}.parquet")
        else:
            path = Path(scratch, f"{name}.parquet")
            _write(table, path)
        try:
            yield path
        except BadInput as error:
            raise BadInput(str(error).replace(str(path), _SHOWN_AS)) from None


def dataset_of(table: Any, name: str, columns: Columns, added: tuple[str, ...]) -> Dataset:
    """Load a table in memory as a dataset to learn from, with the rows of the `added` files."""
    with as_file(table, name) as path:
        dataset = load_dataset(str(path), None, columns, added, to_learn=True)
    return replace(dataset, warnings=tuple(warning.replace(str(path), _SHOWN_AS) for warning in dataset.warnings))


def _write(table: Any, path: Path) -> None:
    """Write a table of any supported library as Parquet."""
    try:
        if hasattr(table, "with_format"):
            # Hugging Face's metadata has the names of its classes.
            table = table.with_format("arrow")[:].replace_schema_metadata(table.features.arrow_schema.metadata)
        elif hasattr(table, "select_dtypes"):
            # Such a column may mix numbers and texts, which Arrow refuses.
            mixed = (name for name, cells in table.items() if len({*map(type, cells.dropna())}) > 1)
            table = pa.Table.from_pandas(table.astype(dict.fromkeys(mixed, "string")), preserve_index=False)
        pq.write_table(pa.table(table), path)
    except (pa.ArrowException, AttributeError, TypeError, ValueError) as error:
        raise BadInput(f"{_SHOWN_AS} can't be read ({error}). Give one with a text and a label in each row.") from None
