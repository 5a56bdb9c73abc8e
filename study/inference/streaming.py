"""`study predict`'s input and output: a line is answered as soon as it has come."""

import codecs
import csv
import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from study.data.columns import Columns
from study.data.reading import read_texts
from study.inference.prediction import Prediction
from study.reports.escaping import spreadsheet
from study.text import printable, quoted

_BATCH = 512
_CSV_COLUMNS = ("text", "intent", "nearest", "score", "second", "third")


def batches_of_texts(path: Path | None, columns: Columns) -> Iterable[list[str]]:
    if path is None or str(path) == "-":
        return _arriving_lines()
    texts = read_texts(path, columns)
    return (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))


def _arriving_lines() -> Iterator[list[str]]:
    """All whole lines that are there at each moment: many from a pipe, one from a keyboard."""
    decoder, rest = codecs.getincrementaldecoder("utf-8-sig")(errors="replace"), ""
    while block := os.read(sys.stdin.fileno(), 1 << 16):
        *lines, rest = (rest + decoder.decode(block)).split("\n")
        yield [line.removesuffix("\r") for line in lines]
    if rest := rest + decoder.decode(b"", final=True):
        yield [rest]


def write_lines(batches: Iterable[list[Prediction]], format: str, explain: bool) -> None:
    if format == "csv":
        _write([",".join([*_CSV_COLUMNS, *(["closest_example"] if explain else []), "truncated"])])
    for batch in batches:
        _write(map(LINE_FORMATS[format], batch))


def _write(lines: Iterable[str]) -> None:
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
    sys.stdout.buffer.flush()


def _as_text(prediction: Prediction) -> str:
    side = "outside" if prediction.intent is None else "inside"
    fields = [
        prediction.intent or "(unknown)",
        f"{abs(prediction.score):.2f} {side}",
        "nearest: " + ", ".join(candidate.intent for candidate in prediction.candidates),
        quoted(prediction.text),
    ]
    if prediction.examples:
        fields.append("like: " + ", ".join(f"{quoted(e.text)} ({e.intent})" for e in prediction.examples))
    if prediction.truncated:
        fields.append("(truncated)")
    return "\t".join(map(printable, fields))


def _as_json(prediction: Prediction) -> str:
    record = asdict(prediction)
    if not prediction.examples:
        del record["examples"]
    return json.dumps(record)


def _as_csv(prediction: Prediction) -> str:
    runners_up = [candidate.intent for candidate in prediction.candidates[1:]] + [""] * 2
    cells = [prediction.text, prediction.intent or "", prediction.nearest, prediction.score, *runners_up[:2]]
    cells += [*(example.text for example in prediction.examples[:1]), str(prediction.truncated).lower()]
    # A line break in a text is written as \n, so that each answer is one line.
    row = [spreadsheet(printable(cell)) if isinstance(cell, str) else cell for cell in cells]
    csv.writer(line := io.StringIO(), lineterminator="").writerow(row)
    return line.getvalue()


LINE_FORMATS: dict[str, Callable[[Prediction], str]] = {"text": _as_text, "jsonl": _as_json, "csv": _as_csv}
