"""Which of a study's runs to export. No test score has a say."""

from dataclasses import dataclass
from typing import Any

from study.options import flag
from study.store.reader import Record, Study, winning_trial
from study.text import first_few
from trainers.errors import BadInput
from trainers.methods import Method

_CHOOSERS = ("dataset", "known_ratio", "labeled_ratio", "method", "recipe")


@dataclass(frozen=True)
class Choice:
    run: Record
    siblings: list[Record]
    """All seeds of the same recipe."""
    trial: Record | None
    """The trial that the recipe comes from."""


def choose(study: Study, seed: int, wanted: dict[str, Any]) -> Choice:
    """Of several recipes that match, a search's winner goes before plain runs, and before older winners."""
    runs, trials = study.records("runs"), study.records("trials")
    wanted = {name: value for name, value in wanted.items() if value is not None}
    if "method" in wanted:
        wanted["method"] = Method.parse(wanted["method"]).name
    if not runs:
        raise BadInput(f"{study.folder} has no finished run yet. See `study status`: it needs a seed to end.")
    matching = runs
    for name, value in (wanted | {"seed": seed}).items():
        offered = sorted({run[name] for run in matching})
        if not (matching := [run for run in matching if run[name] == value]):
            raise BadInput(f"{study.folder} has no run with {flag(name)} {value}. It has: {first_few(offered, 10)}.")

    choices = [
        Choice(run, [other for other in runs if other["group_id"] == run["group_id"]], winning_trial(run, trials))
        for run in matching
    ]
    if searched := [(choice.trial, choice) for choice in choices if choice.trial]:
        scoring = {tuple(trial[n] for n in ("dataset", "known_ratio", "metric", "open_share")) for trial, _ in searched}
        choices = [choice for _, choice in searched]
        if len(scoring) == 1:
            return max(searched, key=lambda pair: pair[0]["value"])[1]
    for name in _CHOOSERS:
        if len(offered := sorted({choice.run[name] for choice in choices})) > 1:
            raise BadInput(f"{study.folder} has several models. Choose with {flag(name)}: {first_few(offered, 10)}.")
    return choices[0]
