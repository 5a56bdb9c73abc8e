"""Trials that a user has put into the journal with Optuna's `enqueue_trial`."""

from typing import Any

from search_spaces.ranges import Choices, Range
from search_spaces.tree import Proposal
from search_spaces.values import as_typed
from study.searching.proposing.parameters import Parameters
from trainers.errors import BadInput


def enqueued_proposal(parameters: Parameters, params: dict[str, Any]) -> Proposal:
    """Turn an enqueued trial's parameters into a proposal. What they leave out is as in the starting recipe.

    Raise `BadInput`, which names the parameter, if the space does not hold them all.
    """
    space = parameters.space
    values = parameters.values(params)
    proposal = space.nearest(values)
    branch = space.branch_of(proposal)
    searched = branch.decided | branch.ranges
    for key, value in values.items():
        if key not in searched:
            raise BadInput(f"it sets {key}, which the space does not search for {branch.start.method}.")
        if not searched[key].holds(value):
            raise BadInput(f"its {key} is {as_typed(value)}, and the space allows {_allowed(searched[key])}.")
    # This refuses values that are not allowed together.
    space.at(proposal | values)
    return proposal | values


def _allowed(span: Range) -> str:
    """Say which values a range holds."""
    if isinstance(span, Choices):
        return ", ".join(map(as_typed, span.choices))
    return f"{span.low:g} to {span.high:g}"
