"""CSV and TSV."""

import csv
from collections import Counter
from collections.abc import Iterator

from study.data.readers.limits import MOST_BYTES
from study.data.readers.sheet import HEADER_WITHIN, Line, Sheet, trimmed
from study.data.readers.source import Source
from trainers.errors import BadInput


def sheets(source: Source) -> list[Sheet]:
    """Return a CSV or TSV file as one sheet, split at the delimiter that fits its first lines best."""
    csv.field_size_limit(MOST_BYTES)
    opening = [line for line in source.opening.splitlines() if line.strip(" \t;,|")][:HEADER_WITHIN]

    def fit(delimiter: str) -> tuple[int, int]:
        """Rate a delimiter by the header's width, or else by how many lines it splits into as many cells."""
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in opening]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        header = next((len(cells) for cells in rows if source.is_header(cells)), 0)
        return header, 0 if header else max(widths.values(), default=0)

    delimiter = max(["\t" if source.suffix == ".tsv" else ",", *"\t;,|"], key=fit)
    # A cell that is passed on keeps its spaces, unless one may stand before a quotation mark.
    skips_spaces = source.others is None or any(f'{delimiter} "' in line for line in source.lines())
    return [Sheet("", trimmed(_records(source, delimiter, skips_spaces)), delimiter)]


def _records(source: Source, delimiter: str, skips_spaces: bool) -> Iterator[Line]:
    """Yield each record's number and cells. Refuse a quotation mark that is not closed."""
    reader = csv.reader(source.lines(), delimiter=delimiter, skipinitialspace=skips_spaces, strict=True)
    number = 0
    # Excel reads such a first line as the delimiter's name.
    skipped = int(source.opening.startswith(f"sep={delimiter}"))
    try:
        for number, cells in enumerate(reader, 1):
            if number > skipped:
                yield number, cells
    except csv.Error as error:
        raise BadInput(
            f"Row {number + 1} has a quotation mark that is not closed where its cell ends ({error}). "
            'Put the whole cell in quotes, and double those inside it: "say ""hi"" now".'
        ) from None
