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
    """Of pandas, Arrow, Polars or Hugging Face, a dictionary of columns, or a dictionary of such tables by split."""
    return isinstance(value, Mapping) or hasattr(value, "columns") or hasattr(value, "column_names")


@contextmanager
def as_file(table: Any, name: str = "table") -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(table, Mapping) and table and all(map(is_table, table.values())):
            (path := Path(scratch, name)).mkdir()
            for given, part in table.items():
                if not (split := split_named(str(given))) or (path / f"{split}.parquet").exists():
                    raise unknown_name("or repeated split", str(given), SPLITS)
                _write(part, path / f"{split}.parquet")
        else:
            _write(table, path := Path(scratch, f"{name}.parquet"))
        try:
            yield path
        except BadInput as error:
            raise BadInput(str(error).replace(str(path), _SHOWN_AS)) from None


def dataset_of(table: Any, name: str, columns: Columns, added: tuple[str, ...]) -> Dataset:
    with as_file(table, name) as path:
        dataset = load_dataset(str(path), None, columns, added, to_learn=True)
    return replace(dataset, warnings=tuple(warning.replace(str(path), _SHOWN_AS) for warning in dataset.warnings))


def _write(table: Any, path: Path) -> None:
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
