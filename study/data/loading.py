"""From what `--dataset` names to a `Dataset`."""

from pathlib import Path

from study.data.benchmarks import SHA256, benchmark_files
from study.data.dataset import SPLITS, Dataset, Row
from study.data.formats import READERS
from study.data.reading import Columns, read_rows
from study.data.splitting import cut_splits
from study.text import first_few, quoted
from trainers.errors import BadInput, unknown_name

BENCHMARKS = tuple(SHA256)
MOST_INTENTS = 5_000
_SPLIT_OF_STEM = {"valid": "dev", "val": "dev", "validation": "dev"} | {split: split for split in SPLITS}


def load_dataset(name: str, data_dir: Path | None = None, columns: Columns | None = None) -> Dataset:
    if name in BENCHMARKS:
        files = benchmark_files(name, data_dir)
        train, dev, test = (read_rows(files[split], Columns()) for split in SPLITS)
        return Dataset(name, train, dev, test)
    if name == "demo":
        return _completed(name, {"train": read_rows(Path(__file__).with_name("demo.csv"), Columns())}, own=False)
    path = Path(name).expanduser()
    if not path.exists():
        if path.suffix or len(path.parts) > 1:
            raise BadInput(f"There is no file or folder {path}. Check the path.")
        raise unknown_name("dataset", name, [*BENCHMARKS, "demo", "or a file or folder that exists"])
    columns = columns or Columns()
    files = _files_in(path) if path.is_dir() else {"train": path}
    given = {split: read_rows(file, columns) for split, file in files.items()}
    if columns.unknown_label and all(row.label is not None for rows in given.values() for row in rows):
        labels = sorted({str(row.label) for rows in given.values() for row in rows})
        raise unknown_name("--unknown-label", columns.unknown_label, labels[:MOST_INTENTS])
    return _completed(path.resolve().name if path.is_dir() else path.stem, given, own=True)


def _files_in(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in READERS and (split := _SPLIT_OF_STEM.get(path.stem.lower())):
            if split in files:
                raise BadInput(f"{folder} has both {files[split].name} and {path.name}. Keep one of them.")
            files[split] = path
    if "train" not in files:
        raise BadInput(f"{folder} has no train file, such as train.csv. Add one, or name a single file.")
    return files


def _completed(name: str, given: dict[str, list[Row]], own: bool) -> Dataset:
    intents = sorted({row.label for row in given["train"] if row.label is not None})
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
