"""A file or folder that is being read: its text, its JSON, and the warnings so far."""

import builtins
import gzip
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

from study.data.dataset import Row
from study.data.readers.columns import TELLING_NAMES, Columns
from study.data.readers.documents import parse_json
from study.data.readers.ledger import Ledger
from study.data.readers.limits import MOST_BYTES, refuse_beyond_the_limit, within_limits
from study.data.readers.sheet import Sheet
from study.data.readers.spelling import as_name
from study.text import first_few, quoted
from trainers.errors import BadInput

# What Excel and Notepad write around the world. Among more, a short file is often misjudged.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "cp949", "cp950", "gb18030"),
)
_BEYOND_ASCII = re.compile(r"\w{0,15}[^\x00-\x7f]\w{0,15}")
_OPENING_CHARACTERS = 100_000
_BYTES_TO_DETECT_FROM = 1 << 20


class UnclearLayout(BadInput):
    """The columns that were looked for are not there."""


@dataclass
class Source:
    """A source is a file or folder that is being read. Readers note on it what they find beside the rows."""

    path: Path
    columns: Columns
    roles: tuple[str, ...] = ("text", "label")
    """These columns are needed."""
    warnings: list[str] = field(default_factory=list)
    is_added: bool = False
    """A file of `--add` may be a table that we wrote, and that is labelled only in part."""
    marks_used: set[str] = field(default_factory=set)
    """These labels were taken to mean out of scope."""
    intents: set[str] = field(default_factory=set)
    """The export shows that these labels are intents, whatever they look like."""
    left_out: set[str] = field(default_factory=set)
    """The export has these, which no model here learns: "entities" or "contexts"."""
    ledger: Ledger = field(default_factory=Ledger)
    others: list[dict[str, str]] | None = None
    """If it is given, a table's reader adds each row's other cells to it."""
    class_names: Mapping[str, str | None] = field(default_factory=dict)
    """The dataset around this table gives these names to the labels that are numbers. None is out of scope."""
    is_streamed: bool = False
    """A streamed file is read piece by piece, and unpacked on the way if it is a .gz. So it may have any size."""

    @property
    def suffix(self) -> str:
        if self.is_streamed:
            return Path(self.path.name.lower().removesuffix(".gz")).suffix
        return "" if self.path.is_dir() else self.path.suffix.lower()

    @property
    def is_asked_as_a_table(self) -> bool:
        """Tell whether the user's options say that this is a table, and no platform's export."""
        return bool(self.columns.text or self.columns.label or self.columns.layout) or self.others is not None

    def is_header(self, cells: list[str]) -> bool:
        """Tell whether these cells name every column that is needed."""
        return all(self.columns.places(role, cells) for role in self.roles)

    def needed(self, names: list[str]) -> list[str]:
        """Return those of a table's column names that must be read."""
        if self.others is not None:
            return names
        places = {place for role in self.roles for place in self.columns.places(role, names)}
        places.update(self.columns.name_places(names))
        return [name for place, name in enumerate(names) if place in places or as_name(name) in TELLING_NAMES]

    def entered(self, sheet: Sheet) -> Sheet:
        """Enter a sheet in the ledger, and return the sheet to read. A JSON file is there as a whole already."""
        return sheet if self.suffix == ".json" else self.ledger.enter_sheet(sheet)

    def taken(self, sheet: Sheet, rows: Iterable[Row]) -> list[Row]:
        """Collect the rows that were made of this sheet's lines, and settle those lines in the ledger."""
        return list(within_limits(self.settled(sheet, rows)))

    def settled(self, sheet: Sheet, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the rows that were made of this sheet's lines, and settle each line in the ledger as it passes."""
        for row in rows:
            self.ledger.settle_line(sheet, row.number)
            yield row

    def notice(self, **kinds: object) -> None:
        """Note what an export has beside its sentences, as in `notice(entities=True)`. A false value notes nothing."""
        self.left_out.update(kind for kind, is_there in kinds.items() if is_there)

    def name_unread(self, reason: str, texts: list[str]) -> None:
        """Warn that these texts are not read, and why. With no texts, do nothing."""
        if texts:
            self.warnings.append(f"Not read, as {reason}: {first_few([quoted(text, 40) for text in texts], 3)}.")

    def intent_or_none(self, name: str) -> str | None:
        """Give an export's label. Several platforms keep what is out of scope under the intent `None`."""
        return None if name == "None" and name not in self.columns.intents else name

    def bytes(self) -> bytes:
        """Return the file's bytes, or refuse a file that is too large."""
        refuse_beyond_the_limit(self.path.stat().st_size, "It has")
        return self.path.read_bytes()

    @cached_property
    def text(self) -> str:
        """Return the file's text, in the encoding that was given or detected. Warn if a guess is not Unicode."""
        content = self.bytes()
        if self.columns.encoding:
            return content.decode(self.columns.encoding).removeprefix("\ufeff")
        return content.decode(self._detect_encoding(content, len(content) + 1))

    @cached_property
    def opening(self) -> str:
        """Return the start of the file's text, which is enough to tell its form."""
        if not self.is_streamed:
            return self.text[:_OPENING_CHARACTERS]
        with self._opened_as_text() as file:
            return file.read(_OPENING_CHARACTERS).removeprefix("\ufeff")

    def lines(self) -> Iterator[str]:
        """Yield the file's lines. Whatever ends a line in the file becomes a line feed."""
        if not self.is_streamed:
            yield from io.StringIO(self.text, newline=None)
            return
        with self._opened_as_text() as file:
            line = file.readline(MOST_BYTES + 1).removeprefix("\ufeff")
            while line:
                if len(line) > MOST_BYTES:
                    raise BadInput(f"It has a line of over {MOST_BYTES / 1e6:.0f} MB. Give each text its own line.")
                yield line
                line = file.readline(MOST_BYTES + 1)

    def opened(self) -> IO[builtins.bytes]:
        """Open the file for reading its bytes."""
        if not self.is_streamed:
            return io.BytesIO(self.bytes())
        if self.path.suffix.lower() == ".gz":
            return cast(IO[bytes], gzip.open(self.path))
        return self.path.open("rb")

    def _opened_as_text(self) -> io.TextIOWrapper:
        encoding = self.columns.encoding or self._encoding_of_stream
        return io.TextIOWrapper(self.opened(), encoding)

    @cached_property
    def _encoding_of_stream(self) -> str:
        """Detect the encoding from the first part of the file that is not ASCII, as only that can tell."""
        sample = b""
        with self.opened() as file:
            while sample.isascii() and b"\0" not in sample and (block := file.read(_BYTES_TO_DETECT_FROM)):
                sample = block
        return self._detect_encoding(sample, _BYTES_TO_DETECT_FROM - 1)

    def _detect_encoding(self, content: builtins.bytes, most_bytes: int) -> str:
        """Guess the encoding from so many of these bytes. Warn if the guess is not Unicode."""
        import chardet

        guess = chardet.detect(content, max_bytes=most_bytes, include_encodings=_ENCODINGS)
        encoding = guess["encoding"] or "utf-8"
        if not encoding.lower().startswith("utf"):
            sample = _BEYOND_ASCII.search(content.decode(encoding, "replace"))
            if sample:
                self.warnings.append(
                    f"It is read as {encoding}, as in {quoted(sample[0])}. If that is wrong, give --encoding."
                )
        return encoding

    @cached_property
    def json(self) -> Any:
        """Parse the file as JSON, enter it in the ledger, and return it."""
        content = parse_json(self.text)
        self.ledger.enter_document(self.path, content)
        return content

    @property
    def json_object(self) -> dict[str, Any]:
        """Return the object that a .json file holds, or an empty one for any other source."""
        return self.json if self.suffix == ".json" and isinstance(self.json, dict) else {}

    @contextmanager
    def inside(self, path: Path) -> Iterator["Source"]:
        """Yield a source for one of this folder's files. Its warnings and errors get the file's name."""
        name = path.relative_to(self.path)
        part = replace(self, path=path, warnings=[])
        with naming(name):
            yield part
        self.warnings += [f"{name}: {warning}" for warning in part.warnings]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before whatever is wrong with it."""
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None
    except UnicodeError:
        raise BadInput(
            f"{path}: It is not text in one encoding. Name the right --encoding, or save it as UTF-8."
        ) from None
    except RecursionError:
        raise BadInput(f"{path}: It is nested too deeply to hold sentences. Check that it is the right file.") from None
    except BadInput as error:
        raise type(error)(f"{path}: {error}") from None
