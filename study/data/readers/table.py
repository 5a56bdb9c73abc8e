"""From a file's sheets to rows, by finding the header."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, repeat

from study.data.dataset import Row, Splits, split_named
from study.data.readers import headerless
from study.data.readers.class_names import with_names
from study.data.readers.columns import SPLIT_COLUMNS, is_picked
from study.data.readers.limits import within_limits
from study.data.readers.sheet import HEADER_WITHIN, Line, Nested, Sheet, filled, opening_of
from study.data.readers.sheets import READERS
from study.data.readers.source import Source
from study.data.readers.spelling import as_name
from study.data.readers.strays import StrayMarks
from study.text import first_few, quoted
from trainers.errors import BadInput

_NAMES = "label names"

_SheetAndLines = tuple[Sheet, list[Line]]


def read(source: Source) -> tuple[str, Splits]:
    """Read a table of any format by finding each sheet's header. Return the layout's name and the rows by split."""
    with_header, others = _find_headers(source)
    if not with_header:
        layout, rows = headerless.read(source, [sheet for sheet, _ in others])
        return layout, {"train": list(within_limits(rows))}
    for sheet, opening in others:
        _refuse_rows_under_another_header(source, sheet.name, opening)
    if len(with_header) == 1:
        ((sheet, above),) = with_header.values()
        return "table", _splits(source, sheet, above)
    splits = {split_named(name) or "": table for name, table in with_header.items()}
    if len(splits) < len(with_header) or "train" not in splits or "" in splits:
        raise BadInput(f"It holds several tables: {first_few(list(with_header))}. Save each as a file of its own.")
    rows_by_split: dict[str, list[Row]] = {}
    for name, (sheet, above) in splits.items():
        rows_by_split |= placed(name, _splits(source, sheet, above))
    return "tables of splits", rows_by_split


def stream(source: Source) -> Iterator[Row]:
    """Return the rows of a table to predict that has one sheet. Each is read only when it is asked for."""
    with_header, others = _find_headers(source)
    if not with_header:
        _, rows = headerless.read(source, [sheet for sheet, _ in others])
        return rows
    ((sheet, _),) = with_header.values()
    lines = iter(sheet.lines)
    header = next(lines)
    source.ledger.settle_line(sheet, header[0])
    return source.settled(sheet, _rows(source, sheet, header, lines, side_cells={}))


def _find_headers(source: Source) -> tuple[dict[str, _SheetAndLines], list[_SheetAndLines]]:
    """Return by name the sheets that have a header, with the lines above it, and the others with their first lines."""
    if source.suffix not in READERS:
        formats = ", ".join([*READERS, ".lu"])
        raise BadInput(f"Cannot tell this file's format. Save it as one of: {formats}, or Rasa's .yml or .md.")
    with_header: dict[str, _SheetAndLines] = {}
    others = []
    for sheet in map(source.entered, READERS[source.suffix](source)):
        lines = iter(sheet.lines)
        opening = opening_of(lines, HEADER_WITHIN)
        place = next((i for i, (_, cells) in enumerate(opening) if source.is_header(cells)), None)
        if place is not None and not source.columns.layout:
            _check_what_is_above(source, opening[:place], opening[place], opening[place + 1 :])
            with_header[sheet.name] = sheet._replace(lines=chain(opening[place:], lines)), opening[:place]
        elif any(filled(cells) for _, cells in opening):
            others.append((sheet._replace(lines=chain(opening, lines)), opening))
    if not with_header and not others:
        raise BadInput(f"It has no rows. It needs a table with the columns {' and '.join(source.roles)}.")
    return with_header, others


def placed(split: str, inner: dict[str, list[Row]]) -> dict[str, list[Row]]:
    """Put all rows of a file or sheet into the split that it is named after. Refuse one that has several splits."""
    if len(inner) > 1:
        raise BadInput(f"It is named as {split}, but has {' and '.join(inner)} rows. Give it alone, or part its rows.")
    return {split: [row for rows in inner.values() for row in rows]}


def _refuse_rows_under_another_header(source: Source, name: str, opening: list[Line]) -> None:
    """Refuse a sheet that lacks the header but seems to hold rows. Any other is taken for notes."""
    rows = [cells for _, cells in opening if filled(cells)]
    has_texts = len(rows) > 1 and source.columns.places("text", rows[0])
    if split_named(name) or has_texts or headerless.are_pairs(rows):
        raise BadInput(
            f"Its table {quoted(name)} starts with {first_few([quoted(cell, 30) for cell in rows[0]], 4)}, and not "
            f"with the {' and '.join(source.roles)} columns of the other. Give it the same header, or remove it."
        )


def _check_what_is_above(source: Source, above: list[Line], header: Line, below: list[Line]) -> None:
    """Refuse a list to predict whose header has texts above it, as it may be only a text such as "query"."""
    width = len(filled(header[1]))
    is_alone = width == 1 or (below and all(len(cells) < width for _, cells in below))
    if "label" not in source.roles and is_alone and above and filled(above[-1][1]):
        raise BadInput(
            f"Row {header[0]}, {quoted(' '.join(header[1]))}, looks like a header, but there are texts above it. "
            "If every row is a text, add --layout no-header. If not, remove the rows above it."
        )


def _splits(source: Source, sheet: Sheet, above: list[Line]) -> dict[str, list[Row]]:
    """Return the rows by split of a sheet that starts with its header. `above` has the lines before that header."""
    lines = iter(sheet.lines)
    header = next(lines)
    source.ledger.settle_line(sheet, header[0])
    side_cells: dict[str, list[str]] = defaultdict(list)
    rows = source.taken(sheet, _rows(source, sheet, header, lines, side_cells))
    # Sorting a table, or joining two, leaves rows above the header. A title has no label of the table's.
    labels = {row.label for row in rows} - {""}
    _, *label = _places(source, header[1])
    above = [
        (number, cells) for number, cells in above if label and label[0] < len(cells) and cells[label[0]] in labels
    ]
    rows += source.taken(sheet, _rows(source, sheet, header, above, side_cells))
    rows = with_names(source, rows, side_cells.pop(_NAMES, []))
    splits = defaultdict(list)
    for row, split in sorted(zip(rows, _splits_of_rows(side_cells), strict=False), key=lambda pair: pair[0].number):
        splits[split].append(row)
    return splits


def _splits_of_rows(side_cells: dict[str, list[str]]) -> Iterable[str]:
    """Return each row's split, from a column that names splits. Without one, or where it is blank, it is train."""
    for column, values in side_cells.items():
        named = {value: split_named(value or "train") for value in dict.fromkeys(values)}
        if len(set(named.values())) < 2:
            continue
        if None not in named.values():
            return [str(named[value]) for value in values]
        is_meant = column in ("split", "partition") or any(named[value] == "train" for value in named if value)
        if is_meant and {"dev", "test"} & set(named.values()):
            unclear = first_few([quoted(value, 30) for value in named if not named[value]])
            raise BadInput(f"Its column '{column}' names splits, and also {unclear}. Use train, dev or test in it.")
    return repeat("train")


def _rows(
    source: Source, sheet: Sheet, header: Line, lines: Iterable[Line], side_cells: dict[str, list[str]]
) -> Iterator[Row]:
    """Yield a row for each of these lines, from the columns that the header names.

    `side_cells` gets each row's cell in every column that may name splits, and in the one that may name its label.
    """
    header_number, head = header
    columns = source.columns
    places = _places(source, head)
    # Texts to predict have no label, and then this list is empty.
    text, *label = places
    names = list(map(as_name, head))
    named = 1 + max(filled(head))
    beside = {name: i for i, name in enumerate(names) if label and name in SPLIT_COLUMNS and i not in places}
    if label and (name_places := columns.name_places(head)):
        beside[_NAMES] = name_places[0]
    kept = distinct_names(head)
    picked = is_picked(head)
    strays = StrayMarks(sheet.delimiter, next(iter(columns.places("label", head)), None))
    may_be_a_row = (
        label
        and header_number
        and " " in head[text].strip()
        and columns.text
        and columns.label
        and not headerless.names_a_column(head[text])
    )
    for number, cells in lines:
        padded = cells + [""] * (len(head) - len(cells))
        chosen = [padded[place] for place in places]
        if may_be_a_row and as_name(chosen[1]) == names[label[0]] and as_name(chosen[0]) != names[text]:
            raise BadInput(
                f"Row {header_number} is not a header, as row {number} has the same label, {quoted(chosen[1])}. "
                f"Give --layout no-header --text-column {text + 1} --label-column {label[0] + 1}."
            )
        # Joined files repeat their header. To predict, every row counts, so that the answers line up with them.
        if label and (not filled(cells) or _is_the_header_again(source, (number, cells), places, names)):
            source.ledger.settle_line(sheet, number)
            continue
        if len(cells) > len(head) and any(cell.strip() for cell in cells[named:]):
            raise BadInput(
                f"Row {number} has {len(cells)} cells, and the header {len(head)}. "
                "Put a text that contains the separator in quotes."
            )
        if nested := [cell for cell in chosen if isinstance(cell, Nested)]:
            raise BadInput(f"Row {number} has {quoted(nested[0])} in one cell. Give each row one text and label.")
        strays.see(number, cells)
        for name, place in beside.items():
            side_cells[name].append(padded[place].strip())
        if source.others is not None:
            source.others.append({name: padded[place] for place, name in enumerate(kept) if place != text})
        yield Row(chosen[0], chosen[1] if label else "", number, picked=picked)
    source.warnings += strays.warnings()


def _is_the_header_again(source: Source, line: Line, places: list[int], names: list[str]) -> bool:
    """Tell whether a line repeats the header. Refuse one that has the columns in another order."""
    number, cells = line
    if not any(cell.strip().casefold() in names for cell in cells) or not source.is_header(cells):
        return False
    if [source.columns.places(role, cells)[0] for role in source.roles] != places:
        raise BadInput(f"Row {number} is a second header, with its columns in another order. Give all rows one order.")
    return True


def distinct_names(header: list[str]) -> list[str]:
    """Give each column a name of its own. A nameless one is called by its number, and a second `note` is `note_2`."""
    names: list[str] = []
    used: set[str] = set()
    in_header = set(header)
    for place, name in enumerate(header, 1):
        stem = name if name.strip() else f"column_{place}"
        numbered = (f"{stem}_{number}" for number in count(2))
        choices = chain([stem], (choice for choice in numbered if choice not in in_header))
        names.append(next(choice for choice in choices if choice not in used))
        used.add(names[-1])
    return names


def _places(source: Source, header: list[str]) -> list[int]:
    """Return the index of each needed column, the text's first. Refuse a header in which several could be one."""
    by_role = {role: source.columns.places(role, header) for role in source.roles}
    for role, places in by_role.items():
        if len(places) > 1:
            names = first_few([quoted(header[place]) for place in places])
            raise BadInput(f"Several columns could be the {role}: {names}. Choose with --{role}-column, or rename one.")
    return [places[0] for places in by_role.values()]
