"""How many short, rightly answered messages one wrong letter breaks, with and without `encoder.respell`.

    python -m benchmarks.bots.typos FOLDER...

Each folder has a bot's `train.csv` and its live messages as `test.csv`. The model is seed 0 of the default recipe.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

import study
from benchmarks.common import command
from study.data.dataset import Row
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.model.model import Model

_MOST_WORDS = 5
_TYPOS_A_MESSAGE = 10
_WORD = re.compile(r"[A-Za-z]{4,}")


def with_typo(text: str, draw: random.Random) -> str:
    """A letter is dropped, doubled or swapped with the next, in a word of four letters or more."""
    word = draw.choice(list(_WORD.finditer(text)))
    place = draw.randrange(word.start(), word.end() - 1)
    letter, following = text[place], text[place + 1]
    typed = draw.choice([following, letter + letter + following, *([following + letter] * (letter != following))])
    return text[:place] + typed + text[place + 2 :]


def _right(model: Model, rows: list[Row]) -> np.ndarray:
    answers = model.predict(row.text for row in rows)
    return np.array([answer.intent == row.label for answer, row in zip(answers, rows, strict=True)])


def main(*folders: str) -> None:
    for folder in (Path(name).absolute() for name in folders):
        live = read_rows(folder / "test.csv", Columns())
        for respell in ("false", "true"):
            with tempfile.TemporaryDirectory() as scratch:
                options = "--dataset", folder / "train.csv", "--set", f"encoder.respell={respell}"
                command(Path(scratch), "run", *options, "--seeds", 1, "--out", "out")
                command(Path(scratch), "export", "out", "--to", "model")
                model = study.load(Path(scratch, "model"))
                live = [row if row.label in model.intents else row._replace(label=None) for row in live]
                right, draw = _right(model, live), random.Random(0)
                short = [
                    row
                    for row, is_right in zip(live, right, strict=True)
                    if is_right and row.label and len(row.text.split()) <= _MOST_WORDS and _WORD.search(row.text)
                ]
                mistyped = [row._replace(text=with_typo(row.text, draw)) for row in short * _TYPOS_A_MESSAGE]
                print(
                    f"{folder.name}, respell {respell}: a typo breaks {1 - _right(model, mistyped).mean():.1%} "
                    f"of {len(short)} messages; {right.mean():.1%} of all {len(live)} live messages are right",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
