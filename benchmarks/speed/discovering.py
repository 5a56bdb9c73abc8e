"""The memory of `study discover --all` on 100,000 different messages. A two-layer BERT keeps the encoding short."""

import subprocess
import sys
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

import study
from benchmarks.models import TINY
from study.data.loading import load_dataset

_MESSAGES = 100_000
_OPENINGS = ("", "hi, ", "please ", "hello ", "ok ", "so ", "hey ")
_WITH_PEAK = (
    "import atexit; from study.cli import main; "
    "atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])); main()"
)


def measure(scratch: Path) -> Iterator[str]:
    demo, views = Path(study.__file__).parent / "data/demo.csv", {"encoder.characters": 0.2}
    folder = study.run(demo, recipe="best", model=TINY, set=views, seeds=1, out=scratch / "study", executor="process")
    study.export(folder, model := scratch / "model")
    texts = {" ".join(row.text.split()) for name in ("banking", "oos") for row in load_dataset(name).train}
    lines = islice((f"{opening}{text}\n" for opening, text in product(_OPENINGS, sorted(texts))), _MESSAGES)
    (log := scratch / "log.txt").write_text("".join(lines), encoding="utf-8")
    command = [sys.executable, "-c", _WITH_PEAK, "discover", str(model), str(log), "--all"]
    summary, *_, peak = subprocess.check_output(command, text=True).splitlines()
    yield f"{summary} Peak memory: {int(peak) / 1000:,.0f} MB."
