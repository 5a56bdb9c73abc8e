"""Answers as a Parquet file, with the fields that they have in JSON."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from study.model.messages.question import Question
from study.model.prediction import Prediction
from study.model.streaming.answers import Answers, Kept, beside_kept_columns

# A row group is in memory until it is written, and its statistics until the file ends.
_BYTES_IN_A_ROW_GROUP = 2_000_000
_CANDIDATE = pa.struct({"intent": pa.string(), "distance": pa.float64(), "confidence": pa.float64()})
_EXAMPLE = pa.struct({"text": pa.string(), "intent": pa.string(), "distance": pa.float64()})
_FIELDS = {
    "text": pa.string(),
    "intent": pa.string(),
    "nearest": pa.string(),
    "score": pa.float64(),
    "candidates": pa.list_(_CANDIDATE),
    "examples": pa.list_(_EXAMPLE),
    "truncated": pa.bool_(),
    "confidence": pa.float64(),
    "requests": pa.list_(pa.string()),
    "like_out_of_scope": pa.bool_(),
}


def write_parquet(file: BinaryIO, batches: Answers, question: Question, kept_names: list[str]) -> None:
    """Write a row for each prediction, with its row's cells in the kept columns as text."""
    fields = {name: kind for name, kind in _FIELDS.items() if name != "examples" or question.explain}
    names = beside_kept_columns(list(fields), list(map(_encodable, kept_names)))
    kinds = [*fields.values(), *[pa.string()] * len(kept_names)]
    schema = pa.schema(zip(names, kinds, strict=True))
    with pq.ParquetWriter(file, schema) as writer:
        group: list[pa.RecordBatch] = []
        group_bytes = 0
        for predictions, kept in batches:
            columns = _answer_columns(predictions, list(fields)) + _kept_columns(kept, kept_names)
            group.append(pa.record_batch(columns, schema=schema))
            group_bytes += group[-1].nbytes
            if group_bytes >= _BYTES_IN_A_ROW_GROUP:
                writer.write_table(pa.Table.from_batches(group))
                group, group_bytes = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _answer_columns(predictions: list[Prediction], names: list[str]) -> list[list[object]]:
    rows = [prediction.as_dict() | {"text": _encodable(prediction.text)} for prediction in predictions]
    return [[row.get(name) for row in rows] for name in names]


def _kept_columns(kept: list[Kept], names: list[str]) -> list[list[object]]:
    return [[_encodable(cells.get(name, "")) for cells in kept] for name in names]


def _encodable(text: str) -> str:
    """Replace the halves of characters that JSON and a command line may hold, and UTF-8 may not."""
    return text.encode(errors="replace").decode()
