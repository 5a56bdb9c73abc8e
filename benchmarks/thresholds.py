"""An exported model's accuracy on a labelled file, at its own threshold and at nine others.

    python -m benchmarks.thresholds MODEL FILE

HINT3 gives each chatbot platform the best of nine thresholds on the test set, so this is the figure to
set beside theirs. Ours reject a tenth of the file, two tenths, and so on. It never sets a threshold.
"""

import sys
from pathlib import Path

import numpy as np

import study
from study.data.dataset import texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows


def main(folder: str, file: str) -> None:
    model, rows = study.load(folder), read_rows(Path(file), Columns())
    predictions = model.predict(texts_of(rows))
    scores = np.array([prediction.score for prediction in predictions])
    unknown = np.array([row.label not in model.intents for row in rows])
    named_right = np.array([p.nearest == row.label for p, row in zip(predictions, rows, strict=True)])

    def accuracy(threshold: float) -> float:
        return 100 * float(np.where(scores > threshold, unknown, named_right).mean())

    nine = [accuracy(threshold) for threshold in np.quantile(scores, np.arange(1, 10) / 10)]
    print(f"Own threshold: {accuracy(0):.1f}, rejecting {(scores > 0).mean():.0%}")
    print(f"Best of nine: {max(nine):.1f}, of {', '.join(f'{value:.1f}' for value in nine)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
