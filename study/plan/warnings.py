"""What a request asks for that will not have the effect that its user expects."""

from collections.abc import Iterator, Sequence

from search_spaces.resolved import ResolvedSpace
from search_spaces.space import RecipeContext, Space
from study.text import first_few
from trainers.settings import Settings


def recipe_warnings(space: Space, uses: Sequence[tuple[RecipeContext, ResolvedSpace]]) -> Iterator[str]:
    """Warn of a recipe's repeated keys and unused settings, and of using it where it was not tuned.

    `uses` has the space as it was resolved for each dataset, ratio and method of the plan.
    """
    for key in space.repeated_keys:
        yield f"'{space.name}' gives '{key}' twice in one place, and only the last counts."
    yield from _unused_settings([resolved for _, resolved in uses])
    for name, tuned in space.tuned_for.items():
        used_for = [vars(context).get(name, tuned) for context, _ in uses]
        others = sorted({value for value in used_for if value != tuned})
        if others:
            yield (
                f"The recipe '{space.name}' was tuned for the {str(name).replace('_', ' ')} {tuned}, and its threshold "
                f"may not suit {first_few(others)}. A new `study search` would tune it for that."
            )


def run_warnings(settings: Settings) -> Iterator[str]:
    """Warn if a run's settings ask for a threshold that it has no dev rows to set."""
    if settings.encoder.all_rows and settings.boundary.keep is not None and not settings.boundary.shift:
        yield "boundary.keep has no effect: encoder.all_rows leaves no dev. `study search` sets a threshold without it."


def _unused_settings(spaces: Sequence[ResolvedSpace]) -> Iterator[str]:
    """Warn of each setting that the user gave, and that no run of the plan can use."""
    used: set[str] = set()
    reasons: dict[str, str] = {}
    for space in spaces:
        if not space.given:
            continue
        unused_by_corner = [settings.unused() for settings in space.corners()]
        for key in space.given:
            if all(key in unused for unused in unused_by_corner):
                reasons[key] = unused_by_corner[0][key]
            else:
                used.add(key)
    for key in sorted(reasons.keys() - used):
        yield f"{key} has no effect: {reasons[key]}."
