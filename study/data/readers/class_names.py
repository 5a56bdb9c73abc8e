"""The names of labels that a table gives as numbers: in a column beside them, or in a Hugging Face dataset's files."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from study.data.dataset import Row
from study.data.readers.columns import Columns
from study.data.readers.documents import parse_json, parse_yaml
from study.data.readers.sheets import parquet
from study.data.readers.source import Source
from study.data.readers.spelling import label_key
from study.text import quoted
from trainers.errors import BadInput

_FRONT_MATTER = re.compile(r"--- *\n(.*?)\n---", re.DOTALL)


def as_number(label: str) -> str | None:
    """Give a whole number in one spelling, or None for any other label. pandas may write 3 as 3.0."""
    try:
        value = float(label)
    except ValueError:
        return None
    return str(int(value)) if value.is_integer() else None


def are_bare_numbers(source: Source, labels: Iterable[str | None]) -> bool:
    """Tell whether these labels need names. They do not if the model that they are for knows them as numbers."""
    uses = Counter(label.strip() for label in labels if label and label.strip())
    numbers = {label for label in uses if as_number(label)}
    # A few cells may hold "n/a" or the like.
    are_most = not uses or 2 * sum(uses[label] for label in numbers) > uses.total()
    return are_most and numbers.isdisjoint(source.columns.intents)


def with_names(source: Source, rows: list[Row], cells: list[str]) -> list[Row]:
    """Replace each row's number with its name. `cells` has each row's cell in a column such as `label_text`."""
    has_cells = any(cells)
    if not (has_cells or source.class_names) or not are_bare_numbers(source, (row.label for row in rows)):
        return rows
    spellings = {label: as_number(label or "") or (label or "").strip() for label in {row.label for row in rows}}
    numbers = [spellings[row.label] for row in rows]
    if has_cells:
        names = _names_beside(rows, numbers, cells)
        labels: list[str | None] = [cell or names.get(number, "") for number, cell in zip(numbers, cells, strict=True)]
    else:
        labels = [_declared_name(source, row, number) for row, number in zip(rows, numbers, strict=True)]
    return [row._replace(label=label) for row, label in zip(rows, labels, strict=True)]


def _names_beside(rows: list[Row], numbers: list[str], cells: list[str]) -> dict[str, str]:
    """Map each numbered label to the name in the cell beside it. Refuse a number that has two names."""
    names: dict[str, str] = {}
    for row, number, name in zip(rows, numbers, cells, strict=True):
        if number and name and label_key(names.setdefault(number, name)) != label_key(name):
            raise BadInput(
                f"The label {number} is named {quoted(names[number], 30)}, and in row {row.number} {quoted(name, 30)}. "
                "Correct one, or choose the right column with --label-column."
            )
    return names


def _declared_name(source: Source, row: Row, number: str) -> str | None:
    """Return the name that the dataset declares for a row's number. Refuse a number that it does not name."""
    if number not in source.class_names:
        raise BadInput(f"Row {row.number} has the label {number}, which the dataset gives no name. Correct it.")
    return source.class_names[number]


def declared_names(source: Source, folder: Path) -> Mapping[str, str | None]:
    """Find the names that a dataset declares for the numbers in this folder's tables."""
    if tables := sorted(source.path.glob("intents/[!.]*.parquet")):
        return _of_autointent(source, tables)
    candidates: list[dict[str, str]] = []
    for configuration, features in _configurations(source):
        if configuration in ("default", folder.name) or folder.name in ("data", source.path.name):
            candidates += _label_names(source, features)
    if not candidates or any(names != candidates[0] for names in candidates):
        return {}
    # Parquet has put these names in already, and they would be taken for numbers again.
    if are_bare_numbers(source, candidates[0].values()):
        return {}
    # Hugging Face gives an unlabelled row the number −1.
    return {"": "", "-1": ""} | candidates[0]


def _of_autointent(source: Source, tables: list[Path]) -> dict[str, str | None]:
    """Read AutoIntent's table of intents. In its datasets, a row without a label is out of scope."""
    names: dict[str, str | None] = {"": None}
    for path in tables:
        with source.inside(path) as file:
            (sheet,) = parquet.sheets(replace(file, columns=Columns(text="id", label="name"), roles=("text", "label")))
            header, *lines = (cells for _, cells in sheet.lines)
        if not {"id", "name"} <= set(header):
            return {}
        for cells in lines:
            number = cells[header.index("id")]
            name = cells[header.index("name")]
            names[number] = name or number
    source.ledger.settle_files(tables)
    return names


def _configurations(source: Source) -> Iterator[tuple[str, Any]]:
    """Give each configuration's name and features, from the dataset's card or else from the older JSON."""
    card = source.path / "README.md"
    older = source.path / "dataset_infos.json"
    described: Any = None
    if card.is_file():
        # A card is no data, so its encoding is not worth a warning.
        with source.inside(card) as file:
            text = io.TextIOWrapper(io.BytesIO(file.bytes()), "utf-8-sig", errors="replace").read()
            front = _FRONT_MATTER.match(text)
            if front and "class_label" in front[1]:
                described = parse_yaml(front[1]).get("dataset_info")
    if described:
        entries = described if isinstance(described, list) else [described]
        for entry in entries:
            if isinstance(entry, dict):
                yield entry.get("config_name", "default"), entry.get("features")
    elif older.is_file():
        with source.inside(older) as file:
            described = parse_json(file.text)
        if isinstance(described, dict):
            for name, entry in described.items():
                if isinstance(entry, dict):
                    yield name, entry.get("features")


def _label_names(source: Source, features: Any) -> Iterator[dict[str, str]]:
    """Yield the names by number that a configuration's features declare for each column of labels."""
    if isinstance(features, list):
        features = {str(entry.get("name")): entry.get("dtype") for entry in features if isinstance(entry, dict)}
    if not isinstance(features, dict):
        return
    for place in source.columns.places("label", list(features)):
        match list(features.values())[place]:
            case {"class_label": {"names": dict(names)}}:
                yield {number: str(name) for number, name in names.items()}
            case {"class_label": {"names": list(names)}} | {"names": list(names)}:
                yield {str(number): str(name) for number, name in enumerate(names)}
