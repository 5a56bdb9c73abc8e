"""From a request and a recipe to a grid of runs."""

from dataclasses import replace
from functools import partial
from itertools import product

from search_spaces.resolved import ResolvedSpace
from search_spaces.space import RecipeContext, Space
from study.data import protocols
from study.data.place import Place
from study.plan.plan import Plan
from study.plan.resolving import add_inputs, context_of, load_space, places_of, with_language
from study.plan.runs import RunGroup
from study.plan.sweeps import Point, Sweep
from study.plan.warnings import recipe_warnings, run_warnings
from study.requests import RunRequest
from study.tables import Line, lines_asked, paper_table
from trainers.errors import BadInput
from trainers.settings import Settings


def plan_grid(plan: Plan, request: RunRequest) -> None:
    """Fill the plan with a run for each dataset, place, method, point of the sweep and seed."""
    sweep = Sweep(request)
    table = paper_table(request.table) if request.table else None
    recipes: dict[str, Space] = {}

    def recipe_at(point: Point) -> Space:
        """Load the recipe with this point's changes, once for each point."""
        key = repr(point)
        if key not in recipes:
            recipes[key] = load_space(plan, request.recipe, "recipe", point)
        return recipes[key]

    def settings_at(context: RecipeContext, line: Line, point: Point) -> Settings:
        """Return the settings of a line's runs at this point of the sweep."""
        return _resolve_recipe(recipe_at(point), context, line).at({})

    uses = []
    lines = lines_asked(request.table, request.method)
    for dataset in plan.inputs.datasets.values():
        for place, line in product(places_of(request, dataset, table), lines):
            # This refuses a ratio that leaves too few known intents.
            protocols.known_count(dataset, place.known_ratio)
            context = replace(context_of(dataset, place.known_ratio), equal_steps=bool(line.variant))
            context = with_language(plan.inputs, plan.request.allow_import, recipe_at({}), context, line.method or None)
            for point in sweep.points(partial(settings_at, context, line)):
                resolved = _resolve_recipe(recipe_at(point), context, line)
                uses.append((context, resolved))
                _add_runs(plan, place, line, recipe_at(point), resolved)
    sweep.refuse_if_idle()
    plan.warnings += recipe_warnings(recipe_at({}), uses)


def _resolve_recipe(recipe: Space, context: RecipeContext, line: Line) -> ResolvedSpace:
    """Return the recipe as it is for one line in this context. Refuse it if it has a range."""
    resolved = recipe.with_values(line.changes).resolve(context, line.method or None)
    if ranged := resolved.decided | resolved.ranges:
        raise BadInput(
            f"The recipe '{recipe.name}' has a range for {next(iter(ranged))}. "
            "Give it one value, or use `study search --space`."
        )
    return resolved


def _add_runs(plan: Plan, place: Place, line: Line, recipe: Space, resolved: ResolvedSpace) -> None:
    """Add a run for each seed of one line at one place to the plan, with its inputs and warnings."""
    add_inputs(plan, resolved)
    settings = resolved.at({})
    table = plan.request.table
    plan.warnings += run_warnings(settings)
    plan.warnings += [
        f"{key} has no effect: the table '{table}' sets it." for key in resolved.given & set(line.changes)
    ]
    # All of a winner's recipe is the user's, though none of it is warned of.
    given_keys = frozenset(resolved.values) if recipe.tuned_for else resolved.given
    group = RunGroup(place, recipe.name, settings.model_dump(), line.variant, given_keys)
    plan.runs += [group.run(seed, settings, plan.inputs) for seed in plan.request.seeds_to_run]
