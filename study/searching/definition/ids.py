"""The ids of searches. Like those of runs, none may ever change."""

from typing import Any

from search_spaces.resolved import ResolvedSpace
from search_spaces.tree import SpaceTree
from search_spaces.values import from_settings
from study.plan.ids import differing, without_defaults
from trainers.common.keys import key_of
from trainers.settings import Settings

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
    shortlist, head_start = tree.strategy.shortlist, tree.strategy.head_start
    return key_of(list(map(_start_and_ranges, tree.branches)), shortlist, *filter(None, [head_start]))


def _start_and_ranges(space: ResolvedSpace) -> list[dict[str, Any]]:
    return [without_defaults(space.start.model_dump()), {key: span.model_dump() for key, span in space.ranges.items()}]


def per_seed_params(definition: dict[str, Any]) -> dict[str, Any]:
    """The `params` of a `--per-seed` group, from its searches' definition."""
    later = {key: value for key, value in from_settings(Settings()).items() if key not in _ALWAYS_LISTED}
    return {"search": differing(definition, later)}
