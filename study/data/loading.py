"""From what `--dataset` names to a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from study.data.benchmarks import SHA256, benchmark_files
from study.data.dataset import SPLITS, Dataset, Row
from study.data.readers.archives import ARCHIVES
from study.data.readers.columns import Columns
from study.data.readers.limits import MOST_INTENTS
from study.data.readers.reading import Contents, read_added, read_contents
from study.data.splitting import cut_splits
from study.text import count, first_few, quoted
from trainers.errors import BadInput, unknown_name

BENCHMARKS = tuple(SHA256)
_MARKS = ("oos", "None", "out_of_scope", "nlu_fallback")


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
    if lost := len(contents.rows) - sum(len(rows) for _, rows in dataset.splits()):
        contents.warnings.append(
            f"Left out: {count(lost, 'out-of-scope row')} whose text is under an intent too. `study check` names them."
        )
    return replace(dataset, warnings=tuple(contents.warnings))


def read_own(path: Path, columns: Columns, added: Sequence[str] = ()) -> Contents:
    """A user's file or folder to learn from."""
    if not path.exists():
        raise BadInput(f"There is no file or folder {path}. Check the path.")
    contents = read_contents(path, columns)
    more = [read_added(Path(name).expanduser(), columns) for name in added]
    for each in more:
        contents.splits["train"] = contents.splits.get("train", []) + each.rows
        contents.warnings.extend(each.warnings)
    # An export's own mark for out of scope may be named too.
    is_used = any(each.has_unknown_label for each in (contents, *more))
    is_a_mark = columns.unknown_label in _MARKS and any(row.label is None for row in contents.rows)
    if columns.unknown_label and not is_used and not is_a_mark:
        labels = sorted({row.label for row in contents.rows if row.label})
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
