"""From what `--dataset` names to a `Dataset`."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from study.data import privacy, relabelling
from study.data.benchmarks import SHA256, benchmark_files
from study.data.cutting import cut_splits
from study.data.dataset import SPLITS, Dataset
from study.data.readers.archives import ARCHIVES
from study.data.readers.columns import Columns
from study.data.readers.limits import MOST_INTENTS
from study.data.readers.reading import Contents, read_added, read_contents
from study.data.readers.spelling import DOUBTFUL_MARKS, as_label, bare, is_a_mark
from study.text import first_few, quoted
from trainers.errors import BadInput, unknown_name

BENCHMARKS = tuple(SHA256)


def load_dataset(
    name: str,
    data_dir: Path | None = None,
    columns: Columns | None = None,
    added: Sequence[str] = (),
    to_learn: bool = False,
) -> Dataset:
    """Read a benchmark, the demo, or a user's file or folder, and return it as a dataset.

    With `to_learn`, its added rows lose their identifiers, so that nothing depends on those.
    """
    if added and name in (*BENCHMARKS, "demo"):
        raise BadInput(f"--add is for your own files, and '{name}' is built in. Leave one of them out.")
    if name in BENCHMARKS:
        files = benchmark_files(name, data_dir)
        # The papers' protocol treats `oos` as an intent that no run knows.
        train, dev, test = (read_contents(files[split], Columns(intents=("oos",))).rows for split in SPLITS)
        return Dataset(name, train, dev, test)
    if name == "demo":
        demo = read_contents(Path(__file__).with_name("demo.csv"), Columns())
        return replace(completed(name, demo), is_users_file=False)
    path = Path(name).expanduser()
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown_name("dataset", name, [*BENCHMARKS, "demo", "or a file or folder that exists"])
    contents = read_own(path, columns or Columns(), added)
    if added and to_learn:
        learnt = {split: rows for split, rows in contents.splits.items() if split != "test"}
        contents.warnings.extend(privacy.redact(learnt, privacy.is_added))
        contents.splits.update(learnt)
    stem = (path.with_suffix("") if path.suffix.lower() in ARCHIVES else path).stem
    name = path.resolve().name if path.is_dir() else stem
    intents = sorted({row.label for row in contents.splits.get("train", []) if row.label is not None})
    if len(intents) < 2:
        raise BadInput(f"'{name}' has {len(intents)} intent(s) to train on, and 2 are needed. Check the labels.")
    if len(intents) > MOST_INTENTS:
        raise BadInput(
            f"'{name}' has {len(intents):,} intents, and the limit is {MOST_INTENTS:,}. Check --label-column: "
            f"its labels are {first_few([quoted(label, 30) for label in intents], 3)}."
        )
    return completed(name, contents)


def read_own(path: Path, columns: Columns, added: Sequence[str] = ()) -> Contents:
    """Read a user's file or folder with the files that they add, and make the labels of them all agree."""
    if not path.exists():
        raise BadInput(f"There is no file or folder {path}. Check the path.")
    contents = read_contents(path, columns)
    splits = contents.splits
    warnings = contents.warnings
    intents = {row.label for row in contents.rows if row.label}
    added_columns = replace(columns, intents=(*columns.intents, *intents))
    for number, name in enumerate(added, 1):
        addition = read_added(Path(name).expanduser(), added_columns)
        splits["train"] = splits.get("train", []) + [row._replace(added=number) for row in addition.rows]
        warnings += addition.warnings
        contents.marks.update(addition.marks)
    unknown = as_label(columns.unknown_label or "")
    if unknown and unknown not in contents.marks and not (is_a_mark(unknown) and None in _labels(contents)):
        labels = sorted(filter(None, _labels(contents) | contents.marks))
        raise unknown_name("--unknown-label", unknown, labels[:MOST_INTENTS])
    for mark in sorted(mark for mark in contents.marks - {unknown} if bare(mark) in DOUBTFUL_MARKS):
        option = f"--keep-intent {shlex.quote(mark)}"
        warnings.append(f"The label {quoted(mark)} counts as out of scope. If it is an intent, give {option}.")
    warnings += relabelling.spell_labels_alike(splits, columns.intents)
    warnings += relabelling.apply_corrections(splits)
    warnings += relabelling.drop_contradictions(splits)
    warnings += relabelling.mark_untrained_dev_rows(splits)
    return contents


def _labels(contents: Contents) -> set[str | None]:
    return {row.label for row in contents.rows}


def completed(name: str, contents: Contents) -> Dataset:
    """Make a dataset of a user's rows. If they have no dev or test split, cut it from train."""
    given = contents.splits
    made = tuple(split for split in ("dev", "test") if split not in given)
    cut = cut_splits(given.get("train", []), made)
    return Dataset(
        name,
        train=cut["train"],
        dev=cut["dev"] + given.get("dev", []),
        test=given.get("test") or cut.get("test", []),
        is_users_file=True,
        made=made,
        warnings=tuple(contents.warnings),
        out_of_scope_intent=contents.out_of_scope_intent,
    )
