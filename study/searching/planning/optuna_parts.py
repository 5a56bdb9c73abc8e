"""Choosing and checking the sampler and the pruner, which may name a user's own classes."""

from collections.abc import Callable, Collection

from search_spaces.strategy import Strategy
from study.requests import SearchRequest
from study.searching.proposing.samplers import SAMPLERS, make_sampler
from study.searching.pruning.pruners import PRUNERS, make_pruner
from study.user_modules import check_users_class
from trainers.errors import BadInput

_BUILT_IN_SAMPLERS = (*SAMPLERS, "grid")


def check_sampler_and_pruner(request: SearchRequest) -> None:
    """Refuse a sampler or a pruner that is unknown, not allowed, or can't be built."""
    sampler = request.sampler
    if sampler and _is_users("--sampler", sampler, _BUILT_IN_SAMPLERS):
        check_users_class(sampler, "optuna.samplers:BaseSampler", request.allow_import)
        _check_building(sampler, lambda: make_sampler(sampler, 0))
    if _is_users("--pruner", request.pruner, PRUNERS):
        check_users_class(request.pruner, "optuna.pruners:BasePruner", request.allow_import)
        _check_building(request.pruner, lambda: make_pruner(request.pruner))


def chosen_sampler(request: SearchRequest, strategy: Strategy) -> str:
    """Return the sampler of `--sampler`, or else the space's. Refuse a space that names an unknown one."""
    if strategy.sampler not in _BUILT_IN_SAMPLERS:
        raise BadInput(f"The space's 'sampler' is '{strategy.sampler}'. Give one of {', '.join(_BUILT_IN_SAMPLERS)}.")
    return request.sampler or strategy.sampler


def _is_users(option: str, name: str, built_in: Collection[str]) -> bool:
    """Say whether a name stands for a user's class. Refuse one that is neither that nor built in."""
    if name not in built_in and name.count(":") != 1:
        raise BadInput(f"{option} is '{name}'. Give {', '.join(built_in)}, or MODULE:CLASS.")
    return name not in built_in


def _check_building(name: str, build: Callable[[], object]) -> None:
    """Refuse a class that fails when it is built without arguments."""
    try:
        build()
    except Exception as error:
        raise BadInput(
            f"'{name}' can't be built without arguments ({type(error).__name__}: {error}). "
            "Write a subclass whose __init__ gives them."
        ) from None
