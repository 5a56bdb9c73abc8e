"""`study predict`'s input and output: a line is answered as soon as it has come."""

import codecs
import csv
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path

from study.data.readers.columns import Columns
from study.data.readers.reading import read_texts
from study.data.readers.table import distinct_names
from study.escaping import spreadsheet
from study.model.messages.question import SHOWN, Question
from study.model.prediction import Prediction
from study.text import printable, quoted
from trainers.errors import BadInput

LINE_FORMATS = ("text", "jsonl", "csv")
_BATCH = 512
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
# An amount or a phone number starts like a formula, and is none.
_NUMBER = re.compile(r"[+-][\d., ]*([eE][+-]?\d+)?%?")
_CSV_COLUMNS = ("text", "intent", "nearest", "score", "second", "third")
Kept = dict[str, str]


def batches_of_texts(path: Path | None, columns: Columns, others: list[Kept] | None = None) -> Iterable[list[str]]:
    """Return the texts of a file, or else of standard input, in batches. `others` gets each row's other cells."""
    is_a_file = path is not None and str(path) != "-"
    texts = read_texts(path, columns, others) if path and is_a_file else []
    if others is not None and (not is_a_file or len(others) < len(texts)):
        raise BadInput("--keep-columns needs a table with a header as --input. Leave it out for this input.")
    if not is_a_file:
        return _arriving_lines(columns.encoding)
    return (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))


def _arriving_lines(encoding: str | None) -> Iterator[list[str]]:
    """Yield the whole lines that standard input has at each moment: many from a pipe, and one from a keyboard."""
    decoder = codecs.getincrementaldecoder(encoding or "utf-8-sig")(errors="replace")
    rest = ""
    while block := os.read(sys.stdin.fileno(), 1 << 16):
        *lines, rest = (rest + decoder.decode(block)).split("\n")
        yield [line.removesuffix("\r") for line in lines]
    rest += decoder.decode(b"", final=True)
    if rest:
        yield [rest]


def write_lines(batches: Iterable[list[Prediction]], format: str, question: Question, others: list[Kept]) -> None:
    """Write a line for each prediction to standard output, with the other cells of its row."""
    as_line: Callable[[Prediction, Kept], str] = _as_text if format == "text" else _as_json
    if format == "csv":
        kept_names = _column_names(others)
        write([_csv_header(question, kept_names)])
        as_line = partial(_as_csv, explain=question.explain, kept_names=kept_names if others else None)
    kept = chain(others, repeat({}))
    for batch in batches:
        write(map(as_line, batch, kept))


def _column_names(rows: list[Kept]) -> list[str]:
    """Return the columns of all rows, as the tables of a workbook may differ in theirs."""
    return list(dict.fromkeys(chain.from_iterable(rows)))


def _csv_header(question: Question, kept_names: list[str]) -> str:
    """Return the header. A kept column that has the name of one of ours gets a prefix."""
    names = list(_CSV_COLUMNS)
    if question.explain:
        names.append("closest_example")
    names += ["truncated", "confidence", "requests"]
    names += [f"candidate_{rank + 1}" for rank in range(SHOWN, question.top)]
    kept_names = [f"input_{name}" if name in names else name for name in kept_names]
    return csv_line(distinct_names(names + kept_names))


def write(lines: Iterable[str]) -> None:
    """Write lines to standard output at once, in UTF-8."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
    sys.stdout.buffer.flush()


def _as_text(prediction: Prediction, kept: Kept) -> str:
    """Return a prediction as a line for a terminal."""
    side = "outside" if prediction.intent is None else "inside"
    fields = [
        prediction.intent or "(unknown)",
        f"{abs(prediction.score):.2f} {side}",
        "nearest: " + ", ".join(candidate.intent for candidate in prediction.candidates),
        quoted(prediction.text),
        f"confidence {prediction.confidence:.2f}",
    ]
    if len(prediction.requests) > 1:
        fields.append("requests: " + ", ".join(prediction.requests))
    if prediction.examples:
        fields.append("like: " + ", ".join(f"{quoted(e.text)} ({e.intent})" for e in prediction.examples))
    if prediction.truncated:
        fields.append("(truncated)")
    return "\t".join(map(printable, [*fields, *kept.values()]))


def _as_json(prediction: Prediction, kept: Kept) -> str:
    """Return a prediction as a line of JSON."""
    return json.dumps(prediction.as_dict() | ({"columns": kept} if kept else {}))


def _as_csv(prediction: Prediction, kept: Kept, explain: bool, kept_names: list[str] | None) -> str:
    """Return a prediction as a line of CSV, in the order of `_csv_header`."""
    runners_up = [candidate.intent for candidate in prediction.candidates[1:]]
    second, third = [*runners_up, "", ""][:2]
    cells = [prediction.text, prediction.intent or "", prediction.nearest, prediction.score, second, third]
    if explain:
        cells.append(prediction.examples[0].text if prediction.examples else "")
    cells += [str(prediction.truncated).lower(), prediction.confidence, ", ".join(prediction.requests)]
    cells += runners_up[2:]
    if kept_names is None:
        # A line break is written as \n, so that each answer is one line.
        return csv_line(printable(cell) if isinstance(cell, str) else cell for cell in cells)
    return csv_line([*cells, *(kept.get(name, "") for name in kept_names)])


def csv_line(cells: Iterable[object]) -> str:
    """Return a line whose cells read back as they are, but for what a terminal or a spreadsheet would obey."""
    row = []
    for cell in cells:
        if isinstance(cell, str):
            cell = _CONTROL.sub(lambda match: printable(match[0]), cell)
        row.append(cell if _NUMBER.fullmatch(str(cell)) else spreadsheet(cell))
    line = io.StringIO()
    csv.writer(line).writerow(row)
    return line.getvalue().removesuffix("\r\n")
