"""CSV and TSV."""

import csv
import io
from collections import Counter
from collections.abc import Iterator

from study.data.readers.limits import MOST_BYTES
from study.data.readers.sheets.sheet import HEADER_WITHIN, Line, Sheet
from study.data.readers.source import Source
from trainers.errors import BadInput


def sheets(source: Source) -> list[Sheet]:
    csv.field_size_limit(MOST_BYTES)
    opening = source.text[:100_000].splitlines()[:HEADER_WITHIN]

    def fit(delimiter: str) -> tuple[int, int]:
        """The header's width, and then how many lines it splits into the same number of cells."""
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in opening]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        header = next((len(cells) for cells in rows if source.is_header(cells)), 0)
        return header, 0 if header else max(widths.values(), default=0)

    delimiter = max(["\t" if source.suffix == ".tsv" else ",", *"\t;,|"], key=fit)
    return [Sheet("", _records(source.text, delimiter), delimiter)]


def _records(text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    # Excel reads such a first line as the delimiter's name.
    skipped = int(text.startswith(f"sep={delimiter}"))
    try:
        for number, cells in enumerate(reader, 1):
            if number > skipped:
                yield number, cells
    except csv.Error as error:
        raise BadInput(
            f"Row {number + 1} has a quotation mark that is not closed where its cell ends ({error}). "
            'Put the whole cell in quotes, and double those inside it: "say ""hi"" now".'
        ) from None
