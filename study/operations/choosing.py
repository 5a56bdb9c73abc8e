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


class _NamedRun(NamedTuple):
    """This is a finished run, with the names by which a user may ask for it."""

    row: Record
    shown: Record
    """This is the row with its dataset and its recipe as a report names them."""
    recipe_names: tuple[RecipeName, ...]
    """These are its recipe's names, with and without the mark that a report may add."""


class _SearchedRun(NamedTuple):
    """This is a run that a search asked for, with the search's row of `winners`."""

    run: _NamedRun
    winner: Record


def choose(study: Study, seed: int, wanted: dict[str, Any]) -> Choice:
    """Return the run of this seed that has the `wanted` values, or raise `BadInput` if there is none or several.

    Of several that match, those on the newest rows and recipes count. Then a search's winner goes before plain runs.
    """
    runs = _named_runs(study)
    winners = current_winners(study.records("winners"), study.manifest["searches"])
    wanted = {name: value for name, value in wanted.items() if value is not None}
    if "method" in wanted:
        wanted["method"] = Method.parse(wanted["method"]).name
    if not runs:
        raise BadInput(f"{study.folder} has no finished run yet. See `study status`: it needs a seed to end.")

    matching = runs
    for name, value in (wanted | {"seed": seed}).items():
        matching = _having(matching, name, value, study)
    current = [run for run in matching if not _is_outdated(run.row, study)]
    matching = current or matching
    # Scores on other rows can't choose, so the user must.
    if not _has_other_rows_under_one_name(matching):
        matching = _of_best_searches(matching, winners, study) or matching
    _refuse_several(matching, study)

    chosen = matching[0].row
    siblings = [run.row for run in runs if run.row["group_id"] == chosen["group_id"]]
    return Choice(chosen, siblings, winner_behind(chosen, winners))


def options_for(study: Study, run_ids: Collection[str]) -> list[str]:
    """Return the command-line words that `study export` needs in order to take one of these runs."""
    with suppress(BadInput):
        if choose(study, 0, {}).run["run_id"] in run_ids:
            return []
    runs = sorted((run.shown for run in _named_runs(study)), key=_by_seed_then_most_rows)
    target = next((run for run in runs if run["run_id"] in run_ids), None)
    if target is None:
        return []
    rivals = [run for run in runs if run["seed"] == target["seed"]]
    words = []
    for name in CHOOSERS:
        if any(rival[name] != target[name] for rival in rivals):
            words += [flag(name), str(target[name])]
    if target["seed"]:
        words += [flag("seed"), str(target["seed"])]
    return words


def _named_runs(study: Study) -> list[_NamedRun]:
    """List a study's finished runs. A run on all rows gets 0 shots, so that `--shots 0` chooses it."""
    runs = []
    for series in Results([study.folder]).series:
        for stored in series.runs.values():
            row = stored | {"shots": stored["shots"] or 0}
            shown = row | {"dataset": series.dataset, "recipe": series.full_recipe}
            unmarked_name = recipe_of(row, study.manifest["groups"]).with_variant(series.first["variant"])
            runs.append(_NamedRun(row, shown, (series.full_name, unmarked_name)))
    return runs


def _having(runs: list[_NamedRun], name: str, value: Any, study: Study) -> list[_NamedRun]:
    """Return the runs that have this value for an option. If none has, refuse it, and list their values."""
    meant = [value]
    if name == "recipe":
        meant = meant_by(str(value), (recipe_name for run in runs for recipe_name in run.recipe_names))
    matching = [run for run in runs if run.shown[name] in meant or run.row[name] in meant]
    if not matching:
        offered = _listed(_values_of(runs, name))
        raise BadInput(f"{study.folder} has no run with {flag(name)} {value}. It has: {offered}.")
    return matching


def _is_outdated(run: Record, study: Study) -> bool:
    """Say whether a run's rows, recipe or space have since been replaced by others of the same name."""
    id_columns = {"datasets": "data_digest", "groups": "group_id", "searches": "search_id"}
    entries = [study.manifest[section].get(run[column], {}) for section, column in id_columns.items()]
    return any(entry.get("outdated") for entry in entries)


def _has_other_rows_under_one_name(runs: list[_NamedRun]) -> bool:
    """Say whether two of these runs name the same dataset, but ran on different rows."""
    names = {run.row["dataset"] for run in runs}
    versions = {(run.row["dataset"], run.row["data_digest"]) for run in runs}
    return len(versions) > len(names)


def _of_best_searches(runs: list[_NamedRun], winners: list[Record], study: Study) -> list[_NamedRun]:
    """Return the run of each search's latest winner, or only the best of those if their scores compare.

    Winners that fresh folds have confirmed go before the others. The list is empty if no search asked for a run.
    """
    searched = []
    for run in runs:
        if winner := winner_behind(run.row, winners):
            searched.append(_SearchedRun(run, winner))
    confirmed = [each for each in searched if is_confirmed(each.winner)]
    by_trials_tried = sorted(confirmed or searched, key=lambda each: each.winner["trials_tried"])
    latest_by_search = {each.winner["search_id"]: each for each in by_trials_tried}
    latest = list(latest_by_search.values())
    if len({_scoring_key(each.winner, study) for each in latest}) == 1:
        best = max(latest, key=lambda each: each.winner["value"] or 0)
        return [best.run]
    return [each.run for each in latest]


def _scoring_key(winner: Record, study: Study) -> tuple[Any, ...]:
    """Return a key that is equal for winners whose scores are of one kind, and from the same folds."""
    values = study.manifest["searches"].get(winner["search_id"], {}).get("values") or {}
    uses_all_rows = read_settings(winner["params"])["encoder"]["all_rows"]
    kind = (Place.of(winner), winner["jointly"], winner["metric"], winner["open_share"])
    folds = (winner["seed"], values.get("folds"), winner["fresh_folds"], uses_all_rows)
    return kind + folds


def _refuse_several(runs: list[_NamedRun], study: Study) -> None:
    """Raise `BadInput` if an option could still tell these runs apart, and name that option."""
    for name in CHOOSERS:
        offered = _values_of(runs, name)
        if len(offered) > 1:
            raise BadInput(f"{study.folder} has several models. Choose with {flag(name)}: {_listed(offered)}.")


def _by_seed_then_most_rows(run: Record) -> tuple[Any, ...]:
    """Return a key that sorts the lowest seed first, and within a seed the run that learnt from most rows."""
    return run["seed"], bool(run["shots"]), -run["shots"], -run["labeled_ratio"]


def _values_of(runs: list[_NamedRun], name: str) -> list[Any]:
    """List the different values that these runs have for an option, as a report shows them."""
    return sorted({run.shown[name] for run in runs})


def _listed(values: list[Any]) -> str:
    """Write the first ten values as they would be typed in a shell."""
    return first_few([shlex.quote(str(value)) for value in values], 10)
