"""The search that a bot gets with no options: its starting recipe against one trained one, on one round of folds.

It reads no clock, so one file gives one model, whatever the machine's load and its number of workers.
"""

from dataclasses import replace

from search_spaces.tree import Proposal
from study.fitting.inputs import Inputs
from study.plan.estimate import TimeEstimate
from study.requests import SearchRequest
from study.searching.definition.search import Search

# Each of these asks for more than two candidates.
_OPTIONS_OF_A_FULL_SEARCH = (
    "trials",
    "time",
    "sampler",
    "pruner",
    "search_seed",
    "start_from",
    "max_predict_ms",
    "jointly",
    "table",
)


def is_short(request: SearchRequest, search: Search) -> bool:
    """Say whether the space has a short search, and the user has asked for nothing that needs the full one."""
    is_full_asked = any(getattr(request, name) for name in request.model_fields_set & {*_OPTIONS_OF_A_FULL_SEARCH})
    return bool(search.space.strategy.short_minutes) and not is_full_asked and len(request.model) <= 1


def shortened(search: Search, inputs: Inputs) -> Search:
    """Return the search with its starting recipe and at most one rival as its only trials."""
    rival = _affordable_rival(search, inputs) if search.can_rank else None
    hints = () if rival is None else (rival,)
    return replace(search, is_short=True, hints=hints, trials=1 + len(hints))


def _affordable_rival(search: Search, inputs: Inputs) -> Proposal | None:
    """Return the first entry of the shortlist that trains an encoder, and that the rows do not make too costly."""
    space = search.space
    # Its pace is a typical core's, and not this machine's.
    estimate = TimeEstimate(inputs)
    for entry in space.strategy.shortlist:
        proposal = space.nearest(entry)
        settings = space.at(proposal)
        if not settings.training_key() or space.effective(proposal) == space.effective(space.nearest()):
            continue
        of_folds = search.folds * search.seconds_to_train(settings, estimate)
        if of_folds + estimate.whole_model(search.place, settings) <= 60 * space.strategy.short_minutes:
            return proposal
    return None
