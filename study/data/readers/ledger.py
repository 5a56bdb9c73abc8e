"""The rule that every row of the input is read, or named in a message.

The files of a folder, the lines of a table and the sentences of a document are entered here before any reader
chooses among them. So what a reader overlooks is named too.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from study.data.dataset import Row, texts_of
from study.data.readers.sheet import Line, Sheet
from study.data.readers.spelling import as_label, clean
from study.text import count, first_few, quoted

_DATA_FILE = re.compile(
    r"\.(csv|tsv|(nd)?jsonl?|parquet|arrow|xls\w?|ods|ya?ml|txt|md|lu|qna|in|t?gz|zip)(\.|$)", re.IGNORECASE
)
# What stands beside the data in a project. Rasa names a trained model by its time.
_OTHER_FILE = re.compile(
    r"(readme|licen[cs]e|changelog|requirements|config|credentials|domain|endpoints|package|dataset_infos?)"
    r"\.(md|txt|ya?ml|json)$|\d{8}-\d{6}.*\.tar\.gz$",
    re.IGNORECASE,
)
_OTHER_FOLDERS = {"node_modules", "site-packages"}
_SENTENCES_KEY = re.compile("text|example|pattern|utter|sample|sentence|phrase|quer|question|^user$", re.IGNORECASE)
# Under these, bots keep what they say themselves, and their settings.
_OTHER_KEY = re.compile(
    "entit|respons|answer|context|slot|synonym|regex|lookup|feature|setting|metadata|dialog_nodes|webhook|variable|"
    "^(actions|closedLists|phraselists|composites|hierarchicals|collections|data_types|description|name|story|rule)$",
    re.IGNORECASE,
)


def is_clutter(path: Path) -> bool:
    """Tell whether this is what macOS, an editor or version control leaves among a user's files."""
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in path.parts)


def is_about_the_project(path: Path) -> bool:
    """Tell whether a file's name is that of a README, a configuration or the like, which holds no rows."""
    return bool(_OTHER_FILE.match(path.name))


def data_files(folder: Path) -> list[Path]:
    """Return the files at any depth in a folder that may hold rows, sorted."""
    paths = []
    seen: set[Path] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        # A link may lead back up.
        is_new = real not in seen and not (seen and folder.resolve().is_relative_to(real))
        seen.add(real)
        if not is_new:
            folders.clear()
            continue
        folders[:] = [name for name in folders if name not in _OTHER_FOLDERS and not is_clutter(Path(name))]
        paths += [Path(parent, name) for name in names if _DATA_FILE.search(name)]
    return sorted(path for path in paths if not is_clutter(Path(path.name)))


class _Known(NamedTuple):
    """This holds the texts and the labels that have been read."""

    texts: set[str]
    labels: set[str]

    def has(self, text: str) -> bool:
        """Tell whether this has been read, as a text or as a label."""
        return clean(text).strip() in self.texts or as_label(text) in self.labels


class Ledger:
    """A ledger lists what the input has. Readers settle what they take, and the rest is reported as not read."""

    def __init__(self) -> None:
        self._files: set[Path] = set()
        self._sheets: list[Iterator[Line]] = []
        self._lines: dict[tuple[str, int], str] = {}
        self._documents: list[tuple[Path, Any]] = []
        self._texts: list[str] = []

    def enter_sheet(self, sheet: Sheet) -> Sheet:
        """Return the sheet with lines that enter themselves in the ledger as they are read."""

        def lines() -> Iterator[Line]:
            for number, cells in sheet.lines:
                longest = max(map(str.strip, cells), key=len, default="")
                if number and longest:
                    self._lines[sheet.name, number] = quoted(longest, 30)
                yield number, cells

        self._sheets.append(lines())
        return sheet._replace(lines=self._sheets[-1])

    def enter_document(self, path: Path, content: Any) -> None:
        """Enter a parsed JSON or YAML file, to be searched later for sentences that were not read."""
        self._documents.append((path, content))

    def settle_line(self, sheet: Sheet, number: int) -> None:
        """Mark a line as dealt with, because it became a row or is the header."""
        self._lines.pop((sheet.name, number), None)

    def settle_files(self, paths: Iterable[Path]) -> None:
        """Mark files as dealt with, because they are read or a reader has named them."""
        self._files.update(paths)

    def settle_document(self, path: Path) -> None:
        """Mark a whole document as dealt with, because its reader knows all that it may hold."""
        self._documents = [(file, content) for file, content in self._documents if file != path]

    def settle_texts(self, texts: Iterable[str]) -> None:
        """Mark texts as dealt with, because they are read in another spelling or are no sentences."""
        self._texts += texts

    def unread(self, path: Path, rows: list[Row], marks: set[str]) -> Iterator[str]:
        """Yield a message for each part of this file or folder that is neither among its rows nor settled."""
        files = (file for file in data_files(path) if file not in self._files and not is_about_the_project(file))
        if names := [file.relative_to(path) for file in files]:
            yield f"Not read: {first_few(names, 10)}. To learn from a file of rows, name it with --add."
        yield from self._unread_lines()
        if self._documents:
            labels = {row.label or "" for row in rows} | marks
            # An object that has a known label may be a whole intent, so only a text shows that it is a row.
            known = _Known({clean(text).strip() for text in (*self._texts, *texts_of(rows))} - {"", *labels}, labels)
            for file, content in self._documents:
                where = f"{file.relative_to(path)}: " if file != path else ""
                yield from (where + message for message in _unread_sentences(content, known))

    def _unread_lines(self) -> Iterator[str]:
        """Yield a message for each sheet that has lines which were not settled."""
        # Lines are entered only as they are read, so read the rest.
        for lines in self._sheets:
            for _ in lines:
                pass
        by_sheet = defaultdict(list)
        for (name, number), text in self._lines.items():
            by_sheet[name].append(f"{number} ({text})")
        for name, shown in by_sheet.items():
            sheet = f" of the sheet {quoted(name)}" if name else ""
            yield f"Not read, as no header stands above: row {first_few(shown, 3)}{sheet}."


def _unread_sentences(content: Any, known: _Known) -> Iterator[str]:
    """Yield a message for each place in a document that has sentences which were not read."""
    by_place = defaultdict(list)
    for keys, text in _sentences(content, known, (), is_listed=False):
        by_place[".".join(keys)].append(quoted(text, 30))
    for place, texts in by_place.items():
        yield f"Not read: {count(len(texts), 'text')} under {quoted(place)}: {first_few(texts, 3)}."


def _sentences(value: Any, known: _Known, keys: tuple[str, ...], is_listed: bool) -> Iterator[tuple[Any, str]]:
    """Yield each sentence in a document that has not been read, with the keys that lead to it.

    Only a list holds rows, and what stands beside a row's text is its other cells.
    """
    if isinstance(value, dict):
        for key, inner in value.items():
            if not _OTHER_KEY.search(key):
                yield from _sentences(inner, known, (*keys, key), is_listed)
    elif isinstance(value, list):
        for item in value:
            if not _is_a_read_row(item, known.texts):
                yield from _sentences(item, known, keys, is_listed=True)
    elif isinstance(value, str) and (is_listed or value.startswith("- ")) and not known.has(value):
        is_named = bool(keys and _SENTENCES_KEY.search(keys[-1]))
        for line in value.split("\n"):
            text = line.strip().removeprefix("-").strip()
            if text and not known.has(text) and (is_named or " " in text or not text.isascii()):
                yield keys, text


def _is_a_read_row(item: Any, texts: set[str]) -> bool:
    """Tell whether a list's item is an object or a list that directly holds one of the texts that were read."""
    if not isinstance(item, dict | list):
        return False
    cells = item.values() if isinstance(item, dict) else item
    return any(isinstance(cell, str) and clean(cell).strip() in texts for cell in cells)
