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
    """Return the id of a search. It ends in the seed, so the searches of one `--per-seed` table share a prefix.

    `scoring` has the folds, the open share, the metric, and any further options that keep searches apart.
    """
    return f"{key_of(dataset, known_ratio, name, *_start_and_ranges(space), scoring, digests)}-{seed}"


def choices_digest(tree: SpaceTree) -> str:
    """Return a digest of all branches of a space, its shortlist and its head start."""
    parts: list[Any] = [[_start_and_ranges(branch) for branch in tree.branches], tree.strategy.shortlist]
    if tree.strategy.head_start:
        parts.append(tree.strategy.head_start)
    return key_of(*parts)


def _start_and_ranges(space: ResolvedSpace) -> list[dict[str, Any]]:
    """Return a branch's starting settings and its ranges, as an id has them."""
    start = without_defaults(space.start.model_dump())
    ranges = {key: span.model_dump() for key, span in space.ranges.items()}
    return [start, ranges]


def per_seed_params(definition: dict[str, Any]) -> dict[str, Any]:
    """Return the `params` of a `--per-seed` group, from its searches' definition.

    A setting that is at its default is left out, unless it is one of those that are always listed.
    """
    omitted_defaults = {key: value for key, value in from_settings(Settings()).items() if key not in _ALWAYS_LISTED}
    return {"search": differing(definition, omitted_defaults)}
