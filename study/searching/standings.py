"""Reading trials' and winners' rows: who leads, by how much, and which run came of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from study.store.entries import Entry
from study.store.reader import Record
from study.store.settings import flat, read_settings
from trainers.settings import Settings

METRIC_NAMES = {"accuracy": "accuracy", "f1": "F1", "auroc": "AUROC"}
# Trials tie if their ranking scores differ by less than this many points.
_TIE = 0.1


def leader(trials: Iterable[Record]) -> Record | None:
    """Return the best of the complete trials, or None if none is complete."""
    return next((trial for trial, _ in ranked(trials)), None)


def ranked(trials: Iterable[Record]) -> list[tuple[Record, float]]:
    """List the complete trials, the best first, each with its lead over one that has run the most folds.

    A time limit may have left some with one round of folds, so their own scores don't compare.
    """
    complete = [trial for trial in trials if trial["state"] == "COMPLETE"]
    longest = _longest(complete)
    leads = [(trial, ranked_lead(trial, longest)) for trial in complete]
    return sorted(leads, key=lambda pair: (-pair[1], pair[0]["number"]))


def contender(trials: Iterable[Record], size_of: Callable[[Record], float]) -> Record | None:
    """Return the trial that goes on to the confirmation: the smallest of the leader and those that tie with it."""
    leads = ranked(trials)
    if not leads:
        return None
    _, best_lead = leads[0]
    tied = [trial for trial, lead in leads if lead > best_lead - _TIE]
    return min(tied, key=size_of, default=None)


def start_among(trials: Sequence[Record]) -> Record:
    """Return the trial of the starting recipe. It is the first, unless the space has changed."""
    return next((trial for trial in reversed(trials) if trial["start_params"]), trials[0])


def scored(trials: Sequence[Record]) -> list[Record]:
    """Return the trials that have not failed, and have a score on at least one fold."""
    return [trial for trial in trials if trial["state"] != "FAIL" and trial["rankings"]]


def rankings_of(trials: Sequence[Record]) -> dict[int, float]:
    """Give each trial's ranking score by its number, as if it had run all folds, and without its head start.

    A pruned trial is placed by how far it trailed the best trial that beat it on its own folds.
    """
    with_scores = scored(trials)
    longest = _longest(with_scores)
    rankings = {trial["number"]: longest["rankings"][-1] + lead(trial, longest) for trial in with_scores}
    complete = [trial for trial, _ in ranked(with_scores)]
    for trial in with_scores:
        if trial["state"] == "PRUNED" and complete:
            rival = next((other for other in complete if ranked_lead(trial, other) < 0), complete[0])
            rankings[trial["number"]] = rankings[rival["number"]] + lead(trial, rival)
    return rankings


def standing_text(trial: Record, rankings: dict[int, float]) -> str:
    """Describe a trial by its number and its ranking score, as in "trial 3 (81.2)"."""
    return f"trial {trial['number']} ({rankings[trial['number']]:.1f})"


def _longest(trials: Sequence[Record]) -> Record:
    """Return the first of the trials that have run the most folds, preferring a complete one."""

    def length(trial: Record) -> tuple[bool, int, int]:
        return trial["state"] == "COMPLETE", len(trial["rankings"]), -trial["number"]

    return max(trials, key=length, default={})


def lead(trial: Record, other: Record) -> float:
    """Return the points by which a trial leads another, on the folds that both have run.

    Folds differ by several points, so only such differences compare.
    """
    last = min(len(trial["rankings"]), len(other["rankings"])) - 1
    return trial["rankings"][last] - other["rankings"][last]


def ranked_lead(trial: Record, other: Record) -> float:
    """Return the points by which a trial leads another, with both their head starts counted."""
    return lead(trial, other) + head_start(trial) - head_start(other)


def head_start(trial: Record) -> float:
    """Return the points that are added to a trial's ranking score for training its encoder, or 0."""
    return trial.get("head_start") or 0.0


def settings_of(row: Record) -> Settings:
    """Return the settings in a row of `trials` or `winners`."""
    return Settings.model_validate_json(row["params"])


def by_fold(running: list[float]) -> np.ndarray:
    """Recover each fold's own score from the running means after each fold."""
    totals = np.arange(len(running) + 1) * np.array([0, *running])
    return np.diff(totals)


def is_confirmed(winner: Record) -> bool:
    """Say whether a winner's score is from fresh folds, and not from those that chose it."""
    return winner["fresh_folds"] != 0


def winner_behind(run: Record, winners: Iterable[Record]) -> Record | None:
    """Return the row of `winners` that has a run's settings, if a search asked for the run."""
    of_its_search = [winner for winner in winners if winner["search_id"] == run["search_id"]]
    alike = [winner for winner in of_its_search if _as_searched(winner["params"]) == _as_searched(run["settings"])]
    return max(alike, key=lambda winner: winner["trials_tried"], default=None)


def _as_searched(text: str) -> Record:
    """Return stored settings by dotted key, without the open share, which differs among a joint search's runs."""
    return flat(read_settings(text)) | {"boundary.open_share": None}


def current_winners(winners: Sequence[Record], searches: Mapping[str, Entry]) -> list[Record]:
    """Return the winners without those of earlier revisions, where a search's latest revision has one."""
    current = []
    for winner in winners:
        latest_revision = searches.get(winner["search_id"], {}).get("revision")
        if winner["revision"] == latest_revision:
            current.append(winner)
    decided = {winner["search_id"] for winner in current}
    return current + [winner for winner in winners if winner["search_id"] not in decided]
