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
    """`others` gets each row's other cells."""
    is_a_file = path is not None and str(path) != "-"
    texts = read_texts(path, columns, others) if path and is_a_file else []
    if others is not None and (not is_a_file or len(others) < len(texts)):
        raise BadInput("--keep-columns needs a table with a header as --input. Leave it out for this input.")
    return (
        (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        if is_a_file
        else _arriving_lines(columns.encoding)
    )


def _arriving_lines(encoding: str | None) -> Iterator[list[str]]:
    """All whole lines that are there at each moment: many from a pipe, one from a keyboard."""
    decoder, rest = codecs.getincrementaldecoder(encoding or "utf-8-sig")(errors="replace"), ""
    while block := os.read(sys.stdin.fileno(), 1 << 16):
        *lines, rest = (rest + decoder.decode(block)).split("\n")
        yield [line.removesuffix("\r") for line in lines]
    if rest := rest + decoder.decode(b"", final=True):
        yield [rest]


def write_lines(batches: Iterable[list[Prediction]], format: str, question: Question, others: list[Kept]) -> None:
    line: Callable[[Prediction, Kept], str] = _as_text if format == "text" else _as_json
    if format == "csv":
        own = [*_CSV_COLUMNS, *(["closest_example"] if question.explain else []), "truncated", "confidence", "requests"]
        own += [f"candidate_{rank + 1}" for rank in range(SHOWN, question.top)]
        # The tables of a workbook may differ in their columns.
        names = list(dict.fromkeys(name for cells in others for name in cells))
        write([csv_line(distinct_names([*own, *(f"input_{name}" if name in own else name for name in names)]))])
        line = partial(_as_csv, explain=question.explain, names=names if others else None)
    kept = chain(others, repeat({}))
    for batch in batches:
        write(map(line, batch, kept))


def write(lines: Iterable[str]) -> None:
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
    sys.stdout.buffer.flush()


def _as_text(prediction: Prediction, kept: Kept) -> str:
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
    return json.dumps(prediction.as_dict() | ({"columns": kept} if kept else {}))


def _as_csv(prediction: Prediction, kept: Kept, explain: bool, names: list[str] | None) -> str:
    runners_up = [candidate.intent for candidate in prediction.candidates[1:]] + [""] * 2
    closest = [prediction.examples[0].text if prediction.examples else ""] * explain
    cells = [prediction.text, prediction.intent or "", prediction.nearest, prediction.score, *runners_up[:2], *closest]
    cells += [str(prediction.truncated).lower(), prediction.confidence, ", ".join(prediction.requests)]
    cells += runners_up[2:-2]
    if names is None:
        # A line break is written as \n, so that each answer is one line.
        return csv_line(printable(cell) if isinstance(cell, str) else cell for cell in cells)
    return csv_line([*cells, *(kept.get(name, "") for name in names)])


def csv_line(cells: Iterable[object]) -> str:
    """Its cells read back as they are, but for what a terminal or a spreadsheet would obey."""
    shown = (_CONTROL.sub(lambda found: printable(found[0]), cell) if isinstance(cell, str) else cell for cell in cells)
    row = [cell if _NUMBER.fullmatch(str(cell)) else spreadsheet(cell) for cell in shown]
    csv.writer(line := io.StringIO()).writerow(row)
    return line.getvalue().removesuffix("\r\n")
