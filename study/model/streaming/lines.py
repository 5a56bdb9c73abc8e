"""Answers as lines of text, JSON or CSV. A line is written as soon as its answer has come."""

import csv
import io
import json
import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import BinaryIO

from study.escaping import spreadsheet
from study.model.messages.question import SHOWN, Question
from study.model.prediction import Prediction
from study.model.streaming.answers import Answers, Kept, beside_kept_columns
from study.text import printable, quoted

LINE_FORMATS = ("text", "jsonl", "csv")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
# An amount or a phone number starts like a formula, and is none.
_NUMBER = re.compile(r"[+-][\d., ]*([eE][+-]?\d+)?%?")
_CSV_COLUMNS = ("text", "intent", "nearest", "score", "second", "third")


def write_lines(
    file: BinaryIO, batches: Answers, format: str, question: Question, kept_names: list[str] | None
) -> None:
    """Write a line for each prediction, with its row's cells in the kept columns."""
    as_line: Callable[[Prediction, Kept], str] = _as_text if format == "text" else _as_json
    if format == "csv":
        write([_csv_header(question, kept_names or [])], file)
        as_line = partial(_as_csv, explain=question.explain, kept_names=kept_names)
    for predictions, kept in batches:
        write(map(as_line, predictions, kept), file)


def _csv_header(question: Question, kept_names: list[str]) -> str:
    """Return the header, with the kept columns last."""
    names = list(_CSV_COLUMNS)
    if question.explain:
        names.append("closest_example")
    names += ["truncated", "confidence", "requests"]
    names += [f"candidate_{rank + 1}" for rank in range(SHOWN, question.top)]
    return csv_line(beside_kept_columns(names, kept_names))


def write(lines: Iterable[str], file: BinaryIO | None = None) -> None:
    """Write lines at once in UTF-8, by default to standard output."""
    file = file or sys.stdout.buffer
    file.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
    file.flush()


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
