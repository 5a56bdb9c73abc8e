"""The grid of runs behind each of the papers' tables, and the names that tables give to things."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from trainers.errors import BadInput, unknown_name
from trainers.settings.methods import Method

PAPERS_SCORES = {"accuracy": "Accuracy", "f1_all": "F1 all", "f1_unknown": "F1 unknown", "f1_known": "F1 known"}
ANY_METHOD = "any method"
"""A study stores this as the method of a search that chooses among several."""
BENCHMARK_NAMES = {"banking": "BANKING", "oos": "OOS", "stackoverflow": "StackOverflow"}
_PROPER_NAMES = {
    name.lower(): name
    for name in (
        *("MSP", "DOC", "OpenMax", "DeepUnk", "ADB", "DA-ADB", "CLAB", "KNNCL", "EliDecide"),
        *("CE", "KCL", "KCCL", "LMCL", "DA", "KNN", "SupCon", "ADBES", "LOF"),
    )
}


def is_users(method: str) -> bool:
    """Say whether a method has a user's own loss or detector."""
    return ":" in method


def method_name(method: str) -> str:
    """Spell a method as its paper does, which `--method` takes too. A user's own stays as it was typed."""
    if is_users(method):
        return method
    return "+".join(_PROPER_NAMES.get(part, part) for part in method.split("+"))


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

    @property
    def is_users_ablation(self) -> bool:
        """Say whether this is the ablation of a user's own method, and so in no paper."""
        return is_users(self.reference)


def _sampled_line(label: str, method: str, positives: int = 3) -> Line:
    """Return a line that trains on sampled batches. It never stops early, so all lines take as many steps."""
    changes = {"encoder.batches": "sampled", "encoder.positives": positives, "encoder.patience": 0}
    return Line(label, method, f"sampled-k{positives}", changes)


_SIX_METHODS = tuple(Line(label, label.lower()) for label in ("MSP", "DOC", "OpenMax", "DeepUnk", "ADB", "CLAB"))
_MAIN_ORDER = {line.method: index for index, line in enumerate(_SIX_METHODS)}


def method_order(method: str) -> tuple[int, str]:
    """Return a key that sorts methods as the main table does. Others follow by their names."""
    return _MAIN_ORDER.get(method, len(_MAIN_ORDER)), method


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


def paper_table(name: str, methods: Sequence[str] = ()) -> PaperTable:
    """Return the table of this name, and refuse an unknown name.

    If one of `methods` is a user's own, `ablation` is the ablation of that method.
    """
    if name not in TABLES:
        raise unknown_name("table", name, TABLES)
    if name == "ablation" and any(map(is_users, methods)):
        return _users_ablation(methods)
    return TABLES[name]


def _users_ablation(methods: Sequence[str]) -> PaperTable:
    """Return the table of a user's method with these methods beside it. Alone, it gets the lines that CLAB has."""
    whole = max(filter(is_users, methods), key=lambda method: len(_lines_without_a_part(method)))
    ablated = [Line(whole, whole), *_lines_without_a_part(whole)]
    if len(methods) == 1:
        lines = [Line("ADB", "adb"), *ablated]
    else:
        others = [method for method in methods if method not in {line.method for line in ablated}]
        lines = [Line(method_name(method), method) for method in others]
        lines += [line for line in ablated if line.method in methods]
    return replace(TABLES["ablation"], title="Ablation", lines=tuple(lines), reference=whole)


def _lines_without_a_part(method: str) -> list[Line]:
    """Return a line with ADB's detector in place of the method's own, and one with cross-entropy for its loss."""
    parts = Method.parse(method)
    lines = []
    for part, rest in ((parts.detector, replace(parts, detector="adb")), (parts.loss, replace(parts, loss="ce"))):
        if rest != parts:
            lines.append(Line(f"w/o {method_name(part).rpartition(':')[2]}", rest.name))
    return lines


def lines_asked(table_name: str | None, method_names: Sequence[str]) -> list[Line]:
    """Return the lines that `--table` and `--method` ask for. A line with no method takes the recipe's."""
    methods = list(dict.fromkeys(Method.parse(name).name for name in method_names))
    if not table_name:
        return [Line(method, method) for method in methods or [""]]
    table = paper_table(table_name, methods)
    if table.is_users_ablation:
        return list(table.lines)
    offered = list(dict.fromkeys(line.method for line in table.lines))
    others = [method for method in methods if method not in offered]
    if others and not table.takes_other_methods:
        raise BadInput(
            f"The table '{table_name}' has no line for {others[0]}. "
            f"Leave out --table, or choose from: {', '.join(offered)}."
        )
    chosen = [line for line in table.lines if line.method in (methods or offered)]
    return chosen + [Line(method, method) for method in others]
