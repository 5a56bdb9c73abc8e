"""How many of the labels that are changed at random `study check --labels` finds.

    python -m benchmarks.bots.wrong_labels FILE...

5 % of a file's labels are changed, five times over. Each figure is their share among twice as many suspects.
"""

import random
import sys
from pathlib import Path

from benchmarks.models import MINILM
from study.analysis.wrong_labels import check_labels
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows


def found_share(path: Path, seed: int) -> float:
    rows, draw = read_rows(path, Columns()), random.Random(seed)
    intents, changed = sorted({str(row.label) for row in rows}), draw.sample(range(len(rows)), -(-len(rows) // 20))
    for place in changed:
        rows[place] = rows[place]._replace(label=draw.choice([name for name in intents if name != rows[place].label]))
    suspects = {suspect["row"] for suspect in check_labels(rows, MINILM)["suspects"][: 2 * len(changed)]}
    return sum(rows[place].number in suspects for place in changed) / len(changed)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, ", ".join(f"{found_share(Path(name), seed):.0%}" for seed in range(5)))
