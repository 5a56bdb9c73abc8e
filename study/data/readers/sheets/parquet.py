"""Parquet. Only the columns that are needed are read, a few rows at a time."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from study.data.readers.archives import readable
from study.data.readers.limits import refuse_beyond_the_limit
from study.data.readers.sheet import Line, Sheet, cell
from study.data.readers.source import Source
from trainers.errors import BadInput

# A file of a few bytes may repeat one long text in every row.
_ROWS_AT_ONCE = 128
# Without a buffer, pyarrow reads a row group's whole column at once.
_BUFFER_BYTES = 1 << 16


class _Info(BaseModel):
    features: dict[str, Any] = {}


class _HuggingFaceMetadata(BaseModel):
    info: _Info = _Info()


def sheets(source: Source) -> list[Sheet]:
    """Return a Parquet file as one sheet."""
    return [Sheet("", _lines(source))]


def _lines(source: Source) -> Iterator[Line]:
    """Yield the names of the needed columns, and then each row's cells in them."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.opened() as content, readable("Parquet file", "Save it again", pa.ArrowException, OverflowError):
        file = pq.ParquetFile(content, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        if not source.is_header(file.schema_arrow.names):
            yield 0, file.schema_arrow.names
            return
        names = source.needed(file.schema_arrow.names)
        yield 0, names
        if len(set(names)) < len(names):
            raise BadInput("Two of its columns have the same name. Rename one.")
        used = [names[place] for role in source.roles for place in source.columns.places(role, names)]
        if nested := [name for name in used if pa.types.is_nested(file.schema_arrow.field(name).type)]:
            raise BadInput(f"Its column '{nested[0]}' has several values in a cell. Give each row one text and label.")
        if not source.is_streamed:
            refuse_beyond_the_limit(_unpacked_size(file, names), "Its texts unpack to")
        classes = [_class_names(file.schema_arrow.metadata, name) for name in names]
        number = 0
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False):
            for values in zip(*(batch[name].to_pylist() for name in names), strict=True):
                number += 1
                pairs = zip(classes, values, strict=True)
                yield number, [cell(named.get(value, value) if named else value) for named, value in pairs]


def _unpacked_size(file: Any, names: list[str]) -> int:
    """Return the bytes that these columns of a Parquet file declare."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = (chunk for group in groups for chunk in map(group.column, range(group.num_columns)))
    return sum(chunk.total_uncompressed_size for chunk in chunks if chunk.path_in_schema in names)


def _class_names(metadata: dict[bytes, bytes] | None, column: str) -> dict[Any, Any]:
    """Return a column's class names by number from Hugging Face's metadata, in which −1 stands for none."""
    described = _HuggingFaceMetadata.model_validate_json((metadata or {}).get(b"huggingface", "{}"))
    match described.info.features.get(column):
        case {"names": list(names)}:
            return dict(enumerate(names)) | {-1: None}
    return {}
