"""Saying in sentences what searches have gained over their starting settings, and what kept them from more."""

from collections.abc import Iterator

from study.reports.results import Results
from study.reports.searches.names import search_titles
from study.searching.standings import METRIC_NAMES, head_start, is_confirmed, start_among
from study.store.conflicts import describe_conflicts
from study.store.reader import Record
from study.text import count


def findings(results: Results) -> list[str]:
    """Return what the one search has gained, or all of them together, and then the remarks on them."""
    searches = results.trials_by_search()
    winners = filter(None, map(results.outcome_of, searches))
    # A winner with no contender has never met the starting settings.
    decided = [winner for winner in winners if winner["contender"] is not None]
    sentences = []
    if len(decided) == 1:
        (winner,) = decided
        where = f" on {search_titles(searches)[winner['search_id']]}" if len(searches) > 1 else ""
        sentences.append(gain_of(winner, f"The search{where}"))
    elif decided:
        sentences.append(gains_of(decided))
    return [*sentences, *remarks(results)]


def gain_of(winner: Record, subject: str = "The search") -> str:
    """Say what one search has gained on its validation folds, with the interval, or that it has gained nothing."""
    if winner["value"] is None:
        return f"{subject} had too few sentences to compare settings on, so the starting settings stay."
    if winner["gain"] is None and winner["start_stays"]:
        return f"{subject} gained nothing in {count(winner['trials_tried'], 'trial')}, so the starting settings stay."
    if winner["gain"] is None:
        return f"{subject} has no gain to measure, as its starting settings have no score."
    metric = METRIC_NAMES[winner["metric"]]
    interval = "(95% interval {gain_low:+.2f} to {gain_high:+.2f})".format(**winner)
    folds = "fresh validation folds" if is_confirmed(winner) else "the validation folds that chose it"
    if winner["start_stays"] or winner["gain"] <= 0:
        stay = ", so the starting settings stay" if winner["start_stays"] else ""
        difference = f"{winner['gain']:+.2f} points of {metric} {interval}"
        verdict = "showed no gain" if winner["gain"] > 0 else "gained nothing"
        return f"{subject} {verdict}{stay}. On {folds}, its best trial differed from the start by {difference}."
    chance = " That may be chance." if winner["gain_low"] <= 0 else ""
    gain = f"{winner['gain']:.2f} points of {metric} {interval}"
    return f"{subject} gained {gain} over its starting settings, on {folds}.{chance}"


def gains_of(winners: list[Record]) -> str:
    """Say how many of several searches have gained beyond doubt, how many may have, and how many have not."""
    gained = [winner for winner in winners if not winner["start_stays"] and (winner["gain"] or 0) > 0]
    clear = [winner for winner in gained if winner["gain_low"] > 0]
    doubtful = [winner for winner in gained if winner["gain_low"] <= 0]
    if not gained:
        return f"None of the {len(winners)} searches showed a gain over its starting settings."
    parts = []
    if clear:
        parts.append(f"{len(clear)} gained {_span(clear)} with a 95% interval above 0")
    if doubtful:
        parts.append(f"{len(doubtful)} gained {_span(doubtful)} that may be chance")
    if len(winners) > len(gained):
        parts.append(f"{len(winners) - len(gained)} showed no gain")
    listed = "; ".join(parts)
    return f"Of {len(winners)} searches, {listed}. A gain is over the starting settings, on validation folds."


def _span(winners: list[Record]) -> str:
    """Give the least and the largest of these winners' gains, as in "between 0.50 and 2.10 points of F1"."""
    gains = [winner["gain"] for winner in winners]
    ends = dict.fromkeys(f"{gain:.2f}" for gain in (min(gains), max(gains)))
    metrics = dict.fromkeys(METRIC_NAMES[winner["metric"]] for winner in winners)
    between = "between " if len(ends) > 1 else ""
    return f"{between}{' and '.join(ends)} points of {' or '.join(metrics)}"


def remarks(results: Results) -> list[str]:
    """List the failed trials' reasons, the limits that searches met, and any conflicts between the studies' trials."""
    searches = results.trials_by_search()
    titles = search_titles(searches)
    lines = [f"A trial failed: {trial['reason']}" for trial in results.trials if trial["state"] == "FAIL"]
    for search_id, trials in searches.items():
        if winner := results.outcome_of(search_id):
            where = f" on {titles[search_id]}" if len(searches) > 1 else ""
            lines += _remarks_on(winner, trials, f"In the search{where}")
    conflicts = (each for each in results.studies.conflicts["trials"] if each.record["search_id"] in searches)
    return [*dict.fromkeys(lines), *describe_conflicts("trials", conflicts)]


def _remarks_on(winner: Record, trials: list[Record], where: str) -> Iterator[str]:
    """Yield notes on how a search chose its winner: limits that it met, and a win by the head start alone."""
    if winner["reason"]:
        yield winner["reason"]
    if limit := winner["max_predict_ms"]:
        slow = sum((trial["predict_ms"] or 0) > limit for trial in trials)
        has_no_start = start_among(trials)["state"] == "PRUNED"
        lost = " So did the starting settings." if has_no_start else ""
        if slow:
            yield f"{where}, {count(slow, 'trial')} took over {limit:g} ms to predict.{lost}"
    if winner["left_out"]:
        yield f"{where}, the time did not allow training {winner['left_out']}."
    if not winner["start_stays"] and winner["gain"] is not None and winner["gain"] <= 0:
        points = next(head_start(trial) for trial in trials if trial["number"] == winner["number"])
        yield (
            f"{where}, the trained encoder wins by its head start of {points:g} points: "
            "a fold has only half of the rows, and training gains more from them all."
        )
