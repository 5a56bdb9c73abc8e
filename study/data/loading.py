"""From what `--dataset` names to a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from study.data.archives import ARCHIVES
from study.data.benchmarks import SHA256, benchmark_files
from study.data.columns import Columns
from study.data.dataset import SPLITS, Dataset, Row
from study.data.limits import MOST_INTENTS
from study.data.reading import Contents, read_added, read_contents
from study.data.splitting import cut_splits
from study.text import first_few, quoted
from trainers.errors import BadInput, unknown_name

BENCHMARKS = tuple(SHA256)


def load_dataset(
    name: str, data_dir: Path | None = None, columns: Columns | None = None, added: Sequence[str] = ()
) -> Dataset:
    if added and name in (*BENCHMARKS, "demo"):
        raise BadInput(f"--add is for your own files, and '{name}' is built in. Leave one of them out.")
    if name in BENCHMARKS:
        files = benchmark_files(name, data_dir)
        train, dev, test = (read_contents(files[split], Columns()).rows for split in SPLITS)
        return Dataset(name, train, dev, test)
    if name == "demo":
        return _completed(name, read_contents(Path(__file__).with_name("demo.csv"), Columns()).splits, own=False)
    path = Path(name).expanduser()
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown_name("dataset", name, [*BENCHMARKS, "demo", "or a file or folder that exists"])
    contents = read_own(path, columns or Columns(), added)
    stem = (path.with_suffix("") if path.suffix.lower() in ARCHIVES else path).stem
    dataset = _completed(path.resolve().name if path.is_dir() else stem, contents.splits, own=True)
    return replace(dataset, warnings=tuple(contents.warnings))


def read_own(path: Path, columns: Columns, added: Sequence[str] = ()) -> Contents:
    """A user's file or folder to learn from."""
    if not path.exists():
        raise BadInput(f"There is no file or folder {path}. Check the path.")
    contents = read_contents(path, columns)
    for more in (read_added(Path(name).expanduser(), columns) for name in added):
        contents.splits["train"] = contents.splits.get("train", []) + more.rows
        contents.warnings.extend(more.warnings)
    if columns.unknown_label and all(row.label is not None for row in contents.rows):
        labels = sorted({str(row.label) for row in contents.rows})
        raise unknown_name("--unknown-label", columns.unknown_label, labels[:MOST_INTENTS])
    return contents


def _completed(name: str, given: dict[str, list[Row]], own: bool) -> Dataset:
    intents = sorted({row.label for row in given.get("train", []) if row.label is not None})
    if len(intents) < 2:
        raise BadInput(f"'{name}' has {len(intents)} intent(s) to train on, and 2 are needed. Check the labels.")
    if len(intents) > MOST_INTENTS:
        raise BadInput(
            f"'{name}' has {len(intents):,} intents, and the limit is {MOST_INTENTS:,}. Check --label-column: "
            f"its labels are {first_few([quoted(label, 30) for label in intents], 3)}."
        )
    made = tuple(split for split in ("dev", "test") if split not in given)
    cut = cut_splits(given["train"], made)
    dev, test = cut["dev"] + given.get("dev", []), given.get("test") or cut["test"]
    return Dataset(name, cut["train"], dev, test, own, made)
