"""Each table format as sheets of numbered rows of text. Libraries do the parsing."""

from collections.abc import Callable

from study.data.readers.sheet import Sheet
from study.data.readers.sheets import delimited, json_tables, parquet, workbook
from study.data.readers.source import Source

READERS: dict[str, Callable[[Source], list[Sheet]]] = {
    ".csv": delimited.sheets,
    ".tsv": delimited.sheets,
    ".json": json_tables.of_document,
    ".jsonl": json_tables.of_lines,
    ".ndjson": json_tables.of_lines,
    ".parquet": parquet.sheets,
    ".xlsx": workbook.sheets,
}
