"""The grid of runs behind each of the papers' tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from trainers.errors import BadInput, unknown_name
from trainers.settings.methods import Method

PAPERS_SCORES = {"accuracy": "Accuracy", "f1_all": "F1 all", "f1_unknown": "F1 unknown", "f1_known": "F1 known"}


@dataclass(frozen=True)
class Line:
    """A line is one method as a table shows it."""

    label: str
    method: str
    variant: str = ""
    """It is the name of `changes`, which the table makes to any recipe."""
    changes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PaperTable:
    """A paper's table lists the methods, datasets and ratios to run, and the scores to show."""

    name: str
    title: str
    lines: tuple[Line, ...]
    datasets: tuple[str, ...] = ("banking", "oos", "stackoverflow")
    known_ratios: tuple[float, ...] = (0.25, 0.5, 0.75)
    labeled_ratios: tuple[float, ...] = (1.0,)
    scores: tuple[str, ...] = ("f1_all", "f1_unknown", "f1_known")
    reference: str = "CLAB"
    """This is the label of the line that the others are compared with."""

    @property
    def takes_other_methods(self) -> bool:
        """Say whether the table compares whole methods, so that a user's own belongs in it."""
        return self.lines == _SIX_METHODS


def _sampled_line(label: str, method: str, positives: int = 3) -> Line:
    """Return a line that trains on sampled batches. It never stops early, so all lines take as many steps."""
    changes = {"encoder.batches": "sampled", "encoder.positives": positives, "encoder.patience": 0}
    return Line(label, method, f"sampled-k{positives}", changes)


_SIX_METHODS = tuple(Line(label, label.lower()) for label in ("MSP", "DOC", "OpenMax", "DeepUnk", "ADB", "CLAB"))

TABLES = {
    table.name: table
    for table in (
        PaperTable("main", "F1 (CLAB Table 2, ADB Table 3)", _SIX_METHODS),
        PaperTable("accuracy", "Accuracy and F1 (ADB Table 2)", _SIX_METHODS, scores=("accuracy", "f1_all")),
        PaperTable(
            "ablation",
            "Ablation (CLAB Table 3)",
            (*_SIX_METHODS[4:], Line("w/o ADBES", "kccl+adb"), Line("w/o KCCL", "ce+adbes")),
            known_ratios=(0.25,),
        ),
        PaperTable(
            "contrastive",
            "KCCL against KCL (CLAB Table 4)",
            (
                _sampled_line("ADBES", "ce+adbes"),
                _sampled_line("KCL+ADBES", "kcl+adbes"),
                _sampled_line("KCCL+ADBES", "clab"),
            ),
            datasets=("banking",),
            reference="KCCL+ADBES",
        ),
        PaperTable(
            "positives",
            "F1 by the number of positives (CLAB Table 5)",
            tuple(_sampled_line(f"K={k}", "clab", k) for k in range(1, 11)),
            known_ratios=(0.25,),
            scores=("f1_all",),
            reference="K=1",
        ),
        PaperTable(
            "labeled-ratio",
            "Accuracy by labelled ratio (ADB Figure 5)",
            _SIX_METHODS,
            labeled_ratios=(0.2, 0.4, 0.6, 0.8, 1.0),
            scores=("accuracy",),
        ),
        PaperTable("datasets", "Datasets (Table 1)", ()),
    )
}


def paper_table(name: str) -> PaperTable:
    """Return the table of this name, and refuse an unknown name."""
    if name not in TABLES:
        raise unknown_name("table", name, TABLES)
    return TABLES[name]


def lines_asked(table_name: str | None, method_names: Sequence[str]) -> list[Line]:
    """Return the lines that `--table` and `--method` ask for. A line with no method takes the recipe's."""
    methods = list(dict.fromkeys(Method.parse(name).name for name in method_names))
    if not table_name:
        return [Line(method, method) for method in methods or [""]]
    table = paper_table(table_name)
    offered = list(dict.fromkeys(line.method for line in table.lines))
    others = [method for method in methods if method not in offered]
    if others and not table.takes_other_methods:
        raise BadInput(
            f"The table '{table_name}' has no line for {others[0]}. "
            f"Leave out --table, or choose from: {', '.join(offered)}."
        )
    chosen = [line for line in table.lines if line.method in (methods or offered)]
    return chosen + [Line(method, method) for method in others]
