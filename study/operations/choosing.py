"""Which of a study's runs to export. No test score has a say."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from search_spaces.recipe_name import RecipeName
from study.data.place import Place
from study.options import flag
from study.reports.model_card import Choice
from study.reports.recipe_names import meant_by
from study.reports.results import Results
from study.searching.standings import current_winners, is_confirmed, winner_behind
from study.store.entries import recipe_of
from study.store.reader import Record, Study
from study.store.settings import read_settings
from study.text import first_few
from trainers.errors import BadInput
from trainers.settings.methods import Method

CHOOSERS = ("dataset", "known_ratio", "labeled_ratio", "shots", "method", "recipe")


class _Run(NamedTuple):
    row: Record
    shown: Record
    """With its dataset and its recipe as a report names them."""
    recipes: tuple[RecipeName, ...]


def choose(study: Study, seed: int, wanted: dict[str, Any]) -> Choice:
    """Of several that match, the newest rows and recipes count. Then a search's winner goes before plain runs."""
    runs = _runs(study)
    winners = current_winners(study.records("winners"), study.manifest["searches"])
    wanted = {name: value for name, value in wanted.items() if value is not None}
    if "method" in wanted:
        wanted["method"] = Method.parse(wanted["method"]).name
    if not runs:
        raise BadInput(f"{study.folder} has no finished run yet. See `study status`: it needs a seed to end.")
    matching = runs
    for name, value in (wanted | {"seed": seed}).items():
        offered = sorted({run.shown[name] for run in matching})
        meant = meant_by(str(value), (own for run in matching for own in run.recipes)) if name == "recipe" else [value]
        if not (matching := [run for run in matching if run.shown[name] in meant or run.row[name] in meant]):
            raise BadInput(f"{study.folder} has no run with {flag(name)} {value}. It has: {_listed(offered)}.")
    matching = [run for run in matching if not _is_outdated(run.row, study)] or matching
    found = {run.row["run_id"]: winner_behind(run.row, winners) for run in matching}
    # Scores on other rows can't choose, so the user must.
    datasets = {(run.row["dataset"], run.row["data_digest"]) for run in matching}
    if len(datasets) == len(dict(datasets)) and any(found.values()):
        searched = [(row, run) for run in matching if (row := found[run.row["run_id"]])]
        searched = [(winner, run) for winner, run in searched if is_confirmed(winner)] or searched
        searched.sort(key=lambda pair: pair[0]["trials_tried"])
        searched = list({row["search_id"]: (row, run) for row, run in searched}.values())
        if len({_scoring(row, study) for row, _ in searched}) == 1:
            searched = [max(searched, key=lambda pair: pair[0]["value"] or 0)]
        matching = [run for _, run in searched]
    for name in CHOOSERS:
        if len(offered := sorted({run.shown[name] for run in matching})) > 1:
            raise BadInput(f"{study.folder} has several models. Choose with {flag(name)}: {_listed(offered)}.")
    own = matching[0].row
    return Choice(own, [run.row for run in runs if run.row["group_id"] == own["group_id"]], found[own["run_id"]])


def _is_outdated(run: Record, study: Study) -> bool:
    sections = {"datasets": "data_digest", "groups": "group_id", "searches": "search_id"}
    return any(study.manifest[section].get(run[column], {}).get("outdated") for section, column in sections.items())


def _scoring(found: Record, study: Study) -> tuple[Any, ...]:
    """Equal for searches whose scores are of one kind, on the same folds."""
    values = study.manifest["searches"].get(found["search_id"], {}).get("values") or {}
    folds = (
        found["seed"],
        values.get("folds"),
        found["fresh_folds"],
        read_settings(found["params"])["encoder"]["all_rows"],
    )
    return Place.of(found), found["jointly"], found["metric"], found["open_share"], *folds


def options_for(study: Study, run_ids: Collection[str]) -> list[str]:
    """What `study export` needs in order to take a model from among these runs."""
    with suppress(BadInput):
        if choose(study, 0, {}).run["run_id"] in run_ids:
            return []
    runs = sorted(
        (run.shown for run in _runs(study)),
        key=lambda run: (run["seed"], bool(run["shots"]), -run["shots"], -run["labeled_ratio"]),
    )
    if (own := next((run for run in runs if run["run_id"] in run_ids), None)) is None:
        return []
    rivals = [run for run in runs if run["seed"] == own["seed"]]
    needed = [name for name in CHOOSERS if any(run[name] != own[name] for run in rivals)] + ["seed"] * bool(own["seed"])
    return [word for name in needed for word in (flag(name), str(own[name]))]


def _runs(study: Study) -> list[_Run]:
    """`--shots 0` chooses those with all rows."""
    return [
        _Run(row, row | {"dataset": s.dataset, "recipe": s.full_recipe}, (s.full_name, unmarked))
        for s in Results([study.folder]).series
        for row in (run | {"shots": run["shots"] or 0} for run in s.runs.values())
        for unmarked in [recipe_of(row, study.manifest["groups"]).with_variant(s.first["variant"])]
    ]


def _listed(values: list[Any]) -> str:
    return first_few([shlex.quote(str(value)) for value in values], 10)
