"""What the owner of a bot is told of its search: the model that was chosen, and one estimate of how it will do."""

from pathlib import Path

from study.data.place import percent
from study.reports.results import Results
from study.searching.standings import METRIC_NAMES, is_confirmed, settings_of, winner_behind
from study.store.reader import Record

# docs/results.md has the measurement behind this.
_ON_PUBLIC_BOTS = "On ten public bots, test messages scored 2 points lower on average, and up to 13 points lower."


def winner_of_one_bot(results: Results) -> Record | None:
    """Return the winner if these results are one short search on a file with no test rows, and otherwise None."""
    if len(results.series) != 1 or not results.series[0].first.get("cross_validated"):
        return None
    winner = winner_behind(results.series[0].first, results.winners)
    return winner if winner and has_expectation(winner) and not is_confirmed(winner) else None


def chosen_model(winner: Record) -> str:
    """Say which model a search has chosen."""
    settings = settings_of(winner)
    how = "trained on your sentences" if settings.training_key() else "frozen"
    return f"The search chose {settings.method} on {Path(settings.model).name}, {how}."


def expectation(winner: Record) -> list[str]:
    """Return the sentences that say how well a search's winner should do, and how far that can be trusted."""
    accepts = f"It accepts {winner['false_accepts']:.0f}% of out-of-scope messages"
    how = "That comes from your own sentences, with some intents hidden to stand for unknown ones."
    if winner["value"] is None:
        return [f"{accepts}. There were too few sentences to measure how many in-scope ones it turns away.", how]
    metric = METRIC_NAMES[winner["metric"]]
    return [
        f"Expected {metric}: {winner['value']:.0f}%, if {percent(winner['open_share'])} of messages are out of scope.",
        f"{accepts}, and turns away {winner['false_rejects']:.0f}% of in-scope ones.",
        how,
        _ON_PUBLIC_BOTS,
    ]


def has_expectation(winner: Record | None) -> bool:
    """Say whether a row of `winners` has the rates of one bot. A joint search's are a mean, and old rows lack them."""
    return bool(winner and winner["false_accepts"] is not None and not winner["jointly"])
