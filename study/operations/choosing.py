"""Which of a study's runs to export. No test score has a say."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from study.data.place import Place
from study.options import flag
from study.reports.model_card import Choice
from study.reports.recipe_names import meant_by
from study.searching.standings import origin
from study.store.entries import recipe_of
from study.store.reader import Record, Study
from study.text import first_few
from trainers.errors import BadInput
from trainers.settings.methods import Method

CHOOSERS = ("dataset", "known_ratio", "labeled_ratio", "shots", "method", "recipe")


def choose(study: Study, seed: int, wanted: dict[str, Any]) -> Choice:
    """Of several recipes that match, a search's winner goes before plain runs, and before older winners."""
    runs, trials, winners = _runs(study), study.records("trials"), study.records("winners")
    wanted = {name: value for name, value in wanted.items() if value is not None}
    if "method" in wanted:
        wanted["method"] = Method.parse(wanted["method"]).name
    if not runs:
        raise BadInput(f"{study.folder} has no finished run yet. See `study status`: it needs a seed to end.")
    matching = runs
    for name, value in (wanted | {"seed": seed}).items():
        offered = sorted({run[name] for run in matching})
        recipes = (recipe_of(run, study.manifest["groups"]).with_variant(run["variant"]) for run in matching)
        meant = meant_by(str(value), recipes) if name == "recipe" else [value]
        if not (matching := [run for run in matching if run[name] in meant]):
            raise BadInput(f"{study.folder} has no run with {flag(name)} {value}. It has: {_listed(offered)}.")

    choices = [
        Choice(run, [other for other in runs if other["group_id"] == run["group_id"]], origin(run, winners, trials))
        for run in matching
    ]
    if searched := [(choice.found, choice) for choice in choices if choice.found]:
        # A search that stored no winner ranked by the value, so there the latest is also the highest.
        searched.sort(key=lambda pair: pair[0].get("trials_tried") or pair[0]["value"])
        searched = list({found["search_id"]: (found, choice) for found, choice in searched}.values())
        scoring = {(Place.of(found), found["metric"], found["open_share"]) for found, _ in searched}
        choices = [choice for _, choice in searched]
        if len(scoring) == 1:
            return max(searched, key=lambda pair: pair[0]["value"] or 0)[1]
    for name in CHOOSERS:
        if len(offered := sorted({choice.run[name] for choice in choices})) > 1:
            raise BadInput(f"{study.folder} has several models. Choose with {flag(name)}: {_listed(offered)}.")
    return choices[0]


def options_for(study: Study, run_ids: Collection[str]) -> list[str]:
    """What `study export` needs in order to take a model from among these runs."""
    with suppress(BadInput):
        if choose(study, 0, {}).run["run_id"] in run_ids:
            return []
    runs = sorted(_runs(study), key=lambda run: (run["seed"], bool(run["shots"]), -run["shots"], -run["labeled_ratio"]))
    if (own := next((run for run in runs if run["run_id"] in run_ids), None)) is None:
        return []
    rivals = [run for run in runs if run["seed"] == own["seed"]]
    needed = [name for name in CHOOSERS if any(run[name] != own[name] for run in rivals)] + ["seed"] * bool(own["seed"])
    return [word for name in needed for word in (flag(name), str(own[name]))]


def _runs(study: Study) -> list[Record]:
    """`--shots 0` chooses those with all rows."""
    return [run | {"shots": run["shots"] or 0} for run in study.records("runs")]


def _listed(values: list[Any]) -> str:
    return first_few([shlex.quote(str(value)) for value in values], 10)
