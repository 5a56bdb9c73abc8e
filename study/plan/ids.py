"""Every id that a study stores for its searches, groups and runs.

Studies are resumed and merged by these, so none may ever change: the tests of the releases pin them. A setting
at its default is left out of an id, so that adding a setting changes none.
"""

from typing import Any

from search_spaces.resolved import ResolvedSpace
from search_spaces.tree import SpaceTree
from search_spaces.values import from_settings
from trainers.common.keys import key_of
from trainers.settings import Settings

_SECTIONS = ("encoder", "boundary")

# The ids of `--per-seed` groups hold these even at their defaults, as stored groups have them so. Add none.
_LISTED_SETTINGS = {
    "encoder": """
        trained_layers max_length head normalize words dropout classifier logit_scale start_from_means batches
        batch_size positives negatives temperature contrastive_weight margin margin_scale epochs patience stop_on
        min_gain learning_rate weight_decay warmup decay bias_correction clip deepspeed options
    """,
    "boundary": """
        keep dropout scale rule unit_centres prior_rows eta expand shrink solver learning_rate batch_size epochs
        patience threshold sigmas tail revised centred lof_neighbours contamination neighbours sharpness ridge
        nearness options
    """,
}
_ALWAYS_LISTED = {"method", "model"} | {
    f"{section}.{name}" for section, names in _LISTED_SETTINGS.items() for name in names.split()
}


def search_id(
    dataset: str, known_ratio: float, name: str, space: ResolvedSpace, scoring: list[Any], digests: list[str], seed: int
) -> str:
    """`scoring` is the folds, the open share and the metric. The searches of one `--per-seed` table share a prefix."""
    return f"{key_of(dataset, known_ratio, name, *_start_and_ranges(space), scoring, digests)}-{seed}"


def choices_digest(tree: SpaceTree) -> str:
    return key_of(list(map(_start_and_ranges, tree.branches)), tree.shortlist)


def _start_and_ranges(space: ResolvedSpace) -> list[dict[str, Any]]:
    return [_without_defaults(space.start.model_dump()), {key: span.model_dump() for key, span in space.ranges.items()}]


def group_id(columns: dict[str, Any], digests: list[str], params: dict[str, Any]) -> str:
    return key_of(_differing(columns, {"shots": None}), digests, _without_defaults(params))


def run_id(group: str, seed: int, settings: Settings) -> str:
    return key_of(group, seed, _without_defaults(settings.model_dump()))


def per_seed_params(definition: dict[str, Any]) -> dict[str, Any]:
    """The `params` of a `--per-seed` group, from its searches' definition."""
    later = {key: value for key, value in from_settings(Settings()).items() if key not in _ALWAYS_LISTED}
    return {"search": _differing(definition, later)}


def _without_defaults(params: dict[str, Any]) -> dict[str, Any]:
    defaults = Settings().model_dump()
    sections = {name: _differing(params[name], defaults[name]) for name in _SECTIONS if name in params}
    return _differing(params, defaults) | sections


def _differing(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in defaults or value != defaults[key]}
