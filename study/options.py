"""How an option is declared, once for the command line and for Python, and the options that commands share."""

import errno
import os
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from trainers.common.frozen import Frozen
from trainers.errors import BadInput, unknown_name

# These are the titles of panels in `--help`. The few options that most people need have none, and come first.
EXPERIMENTS = "Experiments"
SEARCH = "How to search"
TRAINING_AGAIN = "Training again"
THRESHOLD = "When to say unknown"
CHOOSING = "If the study has several models"
NARROWING = "Limiting what is removed"
FILES = "Reading your files"
COMPUTE = "CPUs, GPUs and clusters"
ELSEWHERE = "Code and data from elsewhere"
PANELS = (None, EXPERIMENTS, SEARCH, TRAINING_AGAIN, THRESHOLD, CHOOSING, NARROWING, FILES, COMPUTE, ELSEWHERE)
_MOST_BYTES_IN_A_NAME = 255
# pathlib leaves one slash of the two.
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+]+):/")
_SCHEMES = ("s3", "gs")
StudyFolder = Path | str
"""A text is the URL of a place in a bucket."""


@dataclass(frozen=True)
class Option:
    """This annotation says how the command line shows a field."""

    help: str
    metavar: str | None = None
    panel: str | None = None
    positional: bool = False
    many: bool = False
    """It takes any number of values, each as a word of its own."""
    show_default: bool = True
    """It is False where the default depends on other options, and `help` gives it."""


def flag(name: str) -> str:
    """Return the command-line flag of a field, such as `--known-ratio` for `known_ratio`."""
    return f"--{name.replace('_', '-')}"


class Options(Frozen):
    """A subclass declares the options of one command, each as a field."""

    @field_validator("*")
    @classmethod
    def _has_usable_paths(cls, value: Any) -> Any:
        """Refuse an option with a path that no file of this machine can have."""
        items = value if isinstance(value, tuple) else (value,)
        for item in items:
            if isinstance(item, Path):
                _check_path(str(item))
        return value

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Build the options from these values, with defaults for None. Refuse a wrong one in a short message."""
        try:
            return cls.model_validate({name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault.get("ctx", {}).get("error")
            if isinstance(cause, BadInput):
                raise cause from None
            name = str(fault["loc"][0])
            if fault["type"] == "extra_forbidden":
                raise unknown_name("option", name, cls.model_fields) from None
            given = " ".join(str(fault["input"]).split())[:100]
            raise BadInput(f"{flag(name)} is {given}: {fault['msg'].removeprefix('Value error, ')}.") from None


def _check_path(name: str) -> str:
    """Return a name that may safely be tried as a path. Refuse a URL, and a name on which pathlib raises."""
    if url := _URL.match(name):
        raise BadInput(f"Only a study may be in a bucket. For '{url[1]}://…', give a file or folder of this machine.")
    try:
        path = Path(name).expanduser()
        if any(len(os.fsencode(part)) > _MOST_BYTES_IN_A_NAME for part in path.parts):
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        path.exists()
    except (OSError, RuntimeError, ValueError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise BadInput(f"Cannot look for {name[:60]!r}: {cause}. Check the name.") from None
    return name


def study_folder(given: Any) -> StudyFolder:
    """Return a study's location as a `Path`, or as a checked URL if it is in a bucket."""
    if not isinstance(given, str | os.PathLike):
        raise BadInput(f"A study is named by its folder or its URL, and not by a {type(given).__name__}.")
    text = os.fspath(given)
    url = _URL.match(text)
    if not url:
        return Path(text)
    scheme = url[1].lower()
    rest = text[url.end() :].strip("/")
    if scheme not in _SCHEMES:
        raise BadInput(f"Unknown scheme '{scheme}://'. Give a folder, s3://BUCKET/PATH or gs://BUCKET/PATH.")
    # It is not quoted, as it may hold a key.
    if re.search("[@?]", rest):
        raise BadInput("A study's URL takes no keys or options. Set AWS_ACCESS_KEY_ID, AWS_ENDPOINT_URL and so on.")
    if not re.fullmatch(r"[\w.-]+(/[^/\0]+)+", rest, re.ASCII) or {".", ".."} & set(rest.split("/")):
        raise BadInput(f"Give a bucket and a plain path in it, as in {scheme}://BUCKET/studies/first.")
    return f"{scheme}://{rest}"


def _check_encoding(name: str) -> str:
    """Return the name of a text encoding, and refuse one that Python does not know."""
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise BadInput(f"Unknown --encoding {name!r}. Name one such as utf-8, cp1252 or shift_jis.") from None
    return name


def several(value: Any) -> Any:
    """Turn one value, a list, or a text with commas into a tuple of distinct values, in their order."""
    # A file's name may have a comma. Unlike pathlib's, this test takes any text, however long.
    if isinstance(value, str) and not os.path.exists(value):  # noqa: PTH110
        value = [part.strip() for part in value.split(",") if part.strip()]
    values = value if isinstance(value, list | tuple) else [value]
    for item in values:
        if isinstance(item, type):
            raise BadInput(f"Name a class as text, as in 'ce+{item.__module__}:{item.__name__}'.")
        if not isinstance(item, Hashable):
            raise ValueError("give a name, a number or a list of them")
    return tuple(dict.fromkeys(str(item) if isinstance(item, Path) else item for item in values))


def _sorted_distinct(numbers: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(set(numbers)))


Name = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value), AfterValidator(_check_path)
]
Names = Annotated[tuple[Name, ...], BeforeValidator(several)]
Ratios = Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], BeforeValidator(several)]
Counts = Annotated[tuple[Annotated[int, Field(ge=1)], ...], BeforeValidator(several), AfterValidator(_sorted_distinct)]
Seeds = Annotated[
    tuple[Annotated[int, Field(ge=0, lt=2**31)], ...], BeforeValidator(several), AfterValidator(_sorted_distinct)
]

Folder = Annotated[StudyFolder, PlainValidator(study_folder)]
DataDir = Annotated[
    Path | None,
    Option("Where the benchmarks' files are, or are downloaded to. STUDY_DATA_DIR sets it too.", "DIR", ELSEWHERE),
]
Added = Annotated[
    Names, Option("More labelled rows to learn from. A text gets its newest label.", "FILE,...", TRAINING_AGAIN)
]
AllowImport = Annotated[
    Names, Option("Trust these modules, such as one with your own loss or detector.", "MODULE,...", ELSEWHERE)
]
Address = Annotated[
    str | None, Option("Join a Ray cluster: auto, or HOST:PORT. RAY_ADDRESS sets it too.", "ADDRESS", COMPUTE)
]
ModelFolder = Annotated[Path, Option("A folder that `study export` wrote.", "MODEL", positional=True)]
Device = Annotated[
    Literal["cpu", "cuda"] | None,
    Option("Where the model runs. By default, on a GPU if there is one.", "cpu|cuda", COMPUTE),
]
Threads = Annotated[int, Field(ge=1), Option("CPU threads. More are faster for many texts.", "N", COMPUTE)]
ScoreNames = Annotated[
    Names,
    Option(
        "The scores to show: accuracy, f1_all, f1_unknown, f1_known, auroc, aupr, fpr95, in_scope_accuracy, "
        "oos_recall or f1_by_class.",
        "NAME,...",
    ),
]


class FileOptions(Options):
    """Every command that reads a file of texts has these options."""

    text_column: Annotated[str | None, Option("The column of texts, if its name is unusual.", "NAME", FILES)] = None
    layout: Annotated[
        Literal["no-header", "by-intent"] | None,
        Option(
            "no-header for a table without a header, or by-intent for one with a column for each intent.", "NAME", FILES
        ),
    ] = None
    language: Annotated[str | None, Option("The language to read, if the file has several.", "TAG", FILES)] = None
    encoding: Annotated[
        Annotated[str, AfterValidator(_check_encoding)] | None,
        Option("The encoding of text files, such as cp1252. By default it is detected.", "NAME", FILES),
    ] = None

    @field_validator("text_column", "label_column", check_fields=False)
    @classmethod
    def _is_not_blank(cls, name: str | None, about: ValidationInfo) -> str | None:
        """Refuse a column's name that is empty or only spaces."""
        if name is not None and not name.strip():
            raise BadInput(f"{flag(str(about.field_name))} is empty. Name a column, or leave it out.")
        return name


class LabelledFileOptions(FileOptions):
    """Every command that reads a file of labelled texts has these options."""

    label_column: Annotated[str | None, Option("The column of intents, if its name is unusual.", "NAME", FILES)] = None
    unknown_label: Annotated[
        str | None, Option("The label of out-of-scope rows, if it is not a usual one such as oos.", "NAME", FILES)
    ] = None
    keep_intent: Annotated[
        tuple[str, ...],
        BeforeValidator(several),
        Option("Treat these labels as intents, even if they are named oos or none.", "NAME,...", FILES),
    ] = ()
