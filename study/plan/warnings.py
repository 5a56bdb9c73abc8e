"""What a request asks for that will not have the effect that its user expects."""

from collections.abc import Iterator, Sequence

from search_spaces.resolved import ResolvedSpace
from search_spaces.space import RecipeContext, Space
from study.text import first_few
from trainers.settings import Settings


def recipe_warnings(space: Space, uses: Sequence[tuple[RecipeContext, ResolvedSpace]]) -> Iterator[str]:
    """`uses` has the space as it was resolved for each dataset, ratio and method of the plan."""
    for key in space.repeated_keys:
        yield f"'{space.name}' gives '{key}' twice in one place, and only the last counts."
    yield from _unused_settings([resolved for _, resolved in uses])
    for name, tuned in space.tuned_for.items():
        if others := sorted({value for context, _ in uses if (value := vars(context).get(name, tuned)) != tuned}):
            yield (
                f"The recipe '{space.name}' was tuned for the {str(name).replace('_', ' ')} {tuned}, and its threshold "
                f"may not suit {first_few(others)}. A new `study search` would tune it for that."
            )


def run_warnings(settings: Settings) -> Iterator[str]:
    if settings.encoder.all_rows and settings.boundary.keep is not None and not settings.boundary.shift:
        yield "boundary.keep has no effect: encoder.all_rows leaves no dev. `study search` sets a threshold without it."


def _unused_settings(spaces: Sequence[ResolvedSpace]) -> Iterator[str]:
    """Those that the user gave, and that no run of the plan can use."""
    used: set[str] = set()
    reasons: dict[str, str] = {}
    for space in (space for space in spaces if space.given):
        unused = [settings.unused() for settings in space.corners()]
        used |= {key for key in space.given if any(key not in each for each in unused)}
        reasons |= {key: unused[0][key] for key in space.given if key in unused[0]}
    for key in sorted(reasons.keys() - used):
        yield f"{key} has no effect: {reasons[key]}."
