"""From a file's sheets to rows, by finding the header."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

from study.data.dataset import SPLIT_OF_NAME, Row, Splits
from study.data.readers import headerless
from study.data.readers.columns import as_name
from study.data.readers.sheets import READERS
from study.data.readers.sheets.sheet import HEADER_WITHIN, Line, Nested, Sheet
from study.data.readers.source import Source
from study.data.readers.strays import StrayMarks
from study.text import first_few, quoted
from trainers.errors import BadInput


def read(source: Source) -> tuple[str, Splits]:
    """The layout's name, and the rows. They come as they are read, so that a limit can stop them."""
    if source.suffix not in READERS:
        raise BadInput(f"Cannot tell this file's format. Save it as one of: {', '.join(READERS)}, or Rasa's .yml.")
    found: dict[str, Iterable[Row]] = {}
    others = []
    for sheet in READERS[source.suffix](source):
        lines = iter(sheet.lines)
        opening = list(islice(lines, HEADER_WITHIN))
        place = next((i for i, (_, cells) in enumerate(opening) if source.is_header(cells)), None)
        if place is not None and not source.columns.layout:
            _check_what_is_above(source, opening[:place], opening[place])
            found[sheet.name] = _rows(source, sheet, opening[place], chain(opening[place + 1 :], lines))
        elif any("".join(cells).strip() for _, cells in opening):
            others.append(sheet._replace(lines=chain(opening, lines)))
    splits = {SPLIT_OF_NAME.get(name.lower(), ""): rows for name, rows in found.items()}
    if len(splits) == len(found) > 1 and "train" in splits and "" not in splits:
        return "tables of splits", splits
    if len(found) > 1:
        raise BadInput(f"It holds several tables: {first_few(list(found))}. Save each as a file of its own.")
    if found:
        return "table", {"train": found.popitem()[1]}
    if not others:
        raise BadInput(f"It has no rows. It needs a table with the columns {' and '.join(source.roles)}.")
    return headerless.read(source, others)


def _check_what_is_above(source: Source, above: list[Line], header: Line) -> None:
    """A title is narrower than the table, or set apart from it."""
    width = len(headerless.filled(header[1]))
    wide = [number for number, cells in above if len(headerless.filled(cells)) >= width]
    if wide and width == 1 and headerless.filled(above[-1][1]):
        raise BadInput(
            f"Row {header[0]}, {quoted(''.join(header[1]))}, looks like a header, but there are texts above it. "
            "If every row is a text, add --layout no-header. If not, remove the rows above it."
        )
    if wide := wide or [number for number, cells in above if "label" not in source.roles and any(cells)]:
        source.warnings.append(
            f"Row {header[0]} is taken as the header, so row {first_few(wide)} is skipped. "
            "If there is no header, add --layout no-header."
        )


def _rows(source: Source, sheet: Sheet, header: Line, lines: Iterable[Line]) -> Iterator[Row]:
    head, columns = header[1], source.columns
    text, *label = places = [_only_place(role, head, source) for role in source.roles]
    names, named = list(map(as_name, head)), 1 + max(index for index, cell in enumerate(head) if cell.strip())
    strays = StrayMarks(sheet.delimiter, next(iter(columns.places("label", head)), None))
    may_be_a_row = (
        label
        and header[0]
        and " " in head[text].strip()
        and columns.text
        and columns.label
        and not headerless.names_a_column(head[text])
    )
    for number, cells in lines:
        chosen = [cells[place] if place < len(cells) else "" for place in places]
        if may_be_a_row and as_name(chosen[1]) == names[label[0]] and as_name(chosen[0]) != names[text]:
            raise BadInput(
                f"Row {header[0]} is not a header, as row {number} has the same label, {quoted(chosen[1])}. "
                f"Give --layout no-header --text-column {text + 1} --label-column {label[0] + 1}."
            )
        # Joined files repeat their header. To predict, every row counts, so that the answers line up with them.
        if label and (not "".join(cells).strip() or list(map(as_name, cells)) == names):
            continue
        if len(cells) > len(head) and any(cell.strip() for cell in cells[named:]):
            raise BadInput(
                f"Row {number} has {len(cells)} cells, and the header {len(head)}. "
                "Put a text that contains the separator in quotes."
            )
        if nested := [cell for cell in chosen if isinstance(cell, Nested)]:
            raise BadInput(f"Row {number} has {quoted(nested[0])} in one cell. Give each row one text and label.")
        strays.see(number, cells)
        if source.others is not None:
            padded = enumerate(zip(head, chain(cells, repeat("")), strict=False))
            source.others.append({name: cell for place, (name, cell) in padded if place != text and name.strip()})
        yield Row(chosen[0], chosen[1] if label else "", number)
    source.warnings += strays.warnings()


def _only_place(role: str, header: list[str], source: Source) -> int:
    place, *others = source.columns.places(role, header)
    if others:
        names = first_few([quoted(header[index]) for index in (place, *others)])
        raise BadInput(f"Several columns could be the {role}: {names}. Choose with --{role}-column, or rename one.")
    return place
