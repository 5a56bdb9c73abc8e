"""What runs and searches both need: their places, and their recipe or space as it is for each."""

import json
from collections.abc import Collection
from dataclasses import replace
from itertools import product
from pathlib import Path

from search_spaces.loader import Kind, load
from search_spaces.resolved import ResolvedSpace
from search_spaces.space import RecipeContext, Space
from study.data.dataset import Dataset, texts_of
from study.data.loading import BENCHMARKS
from study.data.place import Place
from study.data.readability import needs_multilingual_model
from study.fitting.inputs import Inputs
from study.plan.plan import Plan
from study.plan.sweeps import Point
from study.requests import Request
from study.tables import PaperTable
from trainers.common.keys import key_of
from trainers.errors import BadInput


def places_of(request: Request, dataset: Dataset, table: PaperTable | None = None) -> list[Place]:
    """List each combination of known ratio, labelled ratio and shots that is asked for on this dataset."""
    known_ratios = request.known_ratio or (table.known_ratios if table else (_usual_ratio(dataset),))
    labeled_ratios = request.labeled_ratio or (table.labeled_ratios if table else (1.0,))
    shots = request.shots or (0,)
    return [Place(dataset.name, *values) for values in product(known_ratios, labeled_ratios, shots)]


def _usual_ratio(dataset: Dataset) -> float:
    """Return the known ratio that a dataset gets when none is asked for."""
    if dataset.is_users_file:
        return 1.0
    return 0.25 if dataset.name in BENCHMARKS else 0.5


def load_space(plan: Plan, name: str, kind: Kind, point: Point | None = None) -> Space:
    """Load a recipe or space, changed by `--set`, `--model`, `--deepspeed` and a sweep's point.

    Where two options set the same thing, add a warning to the plan.
    """
    request = plan.request
    changes = request.set | (point or {})
    # The recipe's name shows these short texts in place of long values.
    shown = {}
    if models := request.model:
        chosen = {"choices": list(models)} if len(models) > 1 else models[0]
        if changes.get("model", chosen) != chosen:
            plan.warnings.append(f"--model and --set both name a model, and only --model {','.join(models)} counts.")
        changes["model"] = chosen
        shown["model"] = "+".join(Path(model).name for model in models)
    elif isinstance(changes.get("model"), str):
        shown["model"] = Path(changes["model"]).name
    if request.method and "method" in changes:
        plan.warnings.append("--method and --set both name a method, and only --method counts.")
    if request.deepspeed:
        if "encoder.deepspeed" in changes:
            plan.warnings.append("--deepspeed and --set both configure DeepSpeed, and only --deepspeed counts.")
        try:
            config = json.loads(request.deepspeed.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise BadInput(f"Cannot read {request.deepspeed} as JSON ({error}). Check --deepspeed.") from None
        changes["encoder.deepspeed"] = config
        shown["encoder.deepspeed"] = key_of(config)[:6]
    space = plan.spaces.get(name) or load(name, kind)
    return space.changed(changes, shown)


def context_of(dataset: Dataset, ratio: float) -> RecipeContext:
    """Return the facts about a dataset at this known ratio that a recipe's overrides may ask about."""
    is_bot = dataset.profile_at(ratio).is_bot
    return RecipeContext(dataset.name, ratio, own_data=is_bot, marked_rows=is_bot and dataset.has_marked_rows)


def with_language(
    inputs: Inputs, allow_import: Collection[str], space: Space, context: RecipeContext, method: str | None
) -> RecipeContext:
    """Return the context with `multilingual` set, if the space asks whether the texts need such a model."""
    if not space.asks_about("multilingual"):
        return context
    start = space.resolve(context, method).start
    tokenizer = inputs.model(start.model, allow_import).text_tokenizer(start.encoder.max_length)
    texts = texts_of(inputs.datasets[context.dataset].train)
    return replace(context, multilingual=needs_multilingual_model(texts, tokenizer))


def add_inputs(plan: Plan, resolved: ResolvedSpace) -> None:
    """Add the models and modules that any corner of this space needs to the plan, and check DeepSpeed's settings."""
    for settings in resolved.corners():
        if settings.encoder.deepspeed:
            from trainers.training.configuration import check_configuration

            check_configuration(settings.encoder.deepspeed)
        plan.inputs.add(settings, plan.request.allow_import)
