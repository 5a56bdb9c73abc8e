"""How much work a plan still needs, and for `--dry-run`, roughly how long it would take on this machine's CPUs."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cluster.resources import usable_cpus
from study.data.place import Place
from study.execute.progress import FOLD_COST_IN_RUNS, TRIAL_COST_IN_RUNS
from study.plan.plan import Plan
from study.plan.runs import Run
from study.searching.planning import SearchPlan
from study.searching.search import Search
from study.text import count, duration
from trainers.settings import Settings

# Fitted to MiniLM and BERT-base on BANKING.
_TOKENS_A_WORD = 1.25
_SHARE_OF_MATMUL_RATE = {"fp32": 0.6, "bf16": 0.35}
_START_SECONDS = 20
# Whatever its size, a fold starts an engine and tries hundreds of boundaries.
_SECONDS_A_FOLD = 1.0
_MOST_INTENTS = 300


def dry_run(plan: Plan) -> Iterator[str]:
    done, trials, winners = set(), [], []
    if study := plan.study:
        plan.refuse_changes(study)
        done = set(study.table("runs")["run_id"].to_pylist())
        trials, winners = study.records("trials"), study.records("winners")

    runs, flops, folds, trunks, unfinished = list(plan.runs), 0.0, 0, {}, []
    for search in plan.searches if isinstance(plan, SearchPlan) else ():
        if winner := search.stored_winner(winners):
            runs += search.runs_of(winner, plan.request.seeds_to_run, plan.inputs)
            continue
        missing = search.trials - sum(t["search_id"] == search.id and t["number"] < search.trials for t in trials)
        seeds, fresh_folds = 1 if search.per_seed else len(plan.request.seeds_to_run), 2 * search.fold_count
        racing = f"trials for up to {search.time_limit}" if search.time_limit else count(missing, "trial")
        yield f"The {search}: {racing}, then {count(seeds, 'seed')}"
        yield f"It starts from {search.space.start.method} on {search.space.start.model}."
        in_runs = missing * TRIAL_COST_IN_RUNS + fresh_folds * FOLD_COST_IN_RUNS + seeds
        flops += in_runs * _run_flops(plan, search.place, search.space.start)
        folds += missing * search.folds + fresh_folds
        trunks[search.dataset] = search.space.start
        unfinished.append(search)

    by_group: dict[str, list[Run]] = defaultdict(list)
    encoders = {}
    for run in (run for run in runs if run.id not in done):
        by_group[str(run)].append(run)
        encoders[run.encoder_id], trunks[run.dataset] = run, run.settings
    for name, group in by_group.items():
        yield f"{name}: seeds {', '.join(str(run.seed) for run in group)}"
    flops += _encoders_flops(plan, encoders.values())
    flops += sum(_trunk_flops(plan, dataset, settings) for dataset, settings in trunks.items())

    if not trunks:
        yield f"Nothing is missing in {plan.folder}."
        return
    missing_runs = sum(map(len, by_group.values()))
    listed = f"{count(missing_runs, 'run')} missing, with {count(len(encoders), 'encoder')} to train. "
    listed = listed if missing_runs else ""
    if reason := _why_not_estimated(plan, unfinished, trunks):
        yield f"{listed}The time is not estimated, as {reason}."
        return
    precision, rate = _matmul_rate()
    seconds = (
        _START_SECONDS + folds * _SECONDS_A_FOLD / usable_cpus() + flops / (_SHARE_OF_MATMUL_RATE[precision] * rate)
    )
    yield f"{listed}Roughly {duration(seconds)} on these {usable_cpus()} cores in {precision}, with an empty cache."


def _why_not_estimated(plan: Plan, searches: list[Search], by_dataset: dict[str, Settings]) -> str | None:
    if any(search.time_limit for search in searches):
        return "--time sets it"
    if any(len(search.space.branches) > 1 for search in searches):
        return "it depends on which candidates do well; --time limits it"
    if any(len(plan.inputs.datasets[name].intents) > _MOST_INTENTS for name in by_dataset):
        return "with so many intents it is mostly the detector's"
    return None


def flops_of_runs(plan: Plan, runs: Sequence[Run]) -> float:
    """With an empty cache."""
    return _encoders_flops(plan, runs) + sum(
        _trunk_flops(plan, *pair) for pair in {r.dataset: r.settings for r in runs}.items()
    )


def _encoders_flops(plan: Plan, runs: Iterable[Run]) -> float:
    encoders = {run.encoder_id: run for run in runs}.values()
    return sum(_run_flops(plan, r.place, r.settings) for r in encoders)


def _layer_flops(plan: Plan, dataset: str, split: str, settings: Settings, model: str) -> float:
    """One layer's forward pass over a split."""
    rows = getattr(plan.inputs.datasets[dataset], split)
    sample = rows[:: max(1, len(rows) // 200)]
    tokens = [min(_TOKENS_A_WORD * len(row.text.split()) + 2, settings.encoder.max_length) for row in sample]
    return 24 * plan.inputs.models[model].width ** 2 * sum(tokens) * len(rows) / max(1, len(sample))


def _layers(plan: Plan, settings: Settings) -> tuple[int, int]:
    """How many are trained, and how many run at each step."""
    model = plan.inputs.models[settings.model]
    trained = model.depth if settings.trained_layers == "all" else settings.trained_layers
    return trained, trained if model.own_layers or not trained else model.depth


def _trunk_flops(plan: Plan, dataset: str, settings: Settings) -> float:
    def layer(model: str) -> float:
        return sum(_layer_flops(plan, dataset, split, settings, model) for split in ("train", "dev", "test"))

    whole = sum(plan.inputs.models[model].depth * layer(model) for model in settings.models)
    return whole - _layers(plan, settings)[1] * layer(settings.model)


def _run_flops(plan: Plan, place: Place, settings: Settings) -> float:
    encoder, dataset = settings.encoder, place.dataset
    rows = plan.inputs.datasets[dataset]
    labelled = min(place.labeled_ratio, place.shots * len(rows.intents) / len(rows.train) or 1)
    train = _layer_flops(plan, dataset, "train", settings, settings.model) * place.known_ratio * labelled
    with_partners = encoder.batches == "sampled" and settings.parts.reads_partners
    encoded = 1 + encoder.positives + encoder.negatives if with_partners else 1
    steps = len(rows.train) * place.known_ratio * labelled / encoder.batch_size
    epochs = encoder.epochs_of(steps) * (0.5 if encoder.patience else 1)
    testing = train + _layer_flops(plan, dataset, "test", settings, settings.model)
    trained, run = _layers(plan, settings)
    return (2 * trained + run) * train * encoded * epochs + run * testing


def _matmul_rate() -> tuple[str, float]:
    """The CPU's precision, and the rate of all its cores, each with a job of its own."""
    import torch

    from trainers.common.hardware import Hardware

    cpu = Hardware.of("cpu")
    torch.set_num_threads(1)
    matrix, times = torch.ones(1024, 1024, dtype=cpu.dtype), []
    for _ in range(8):
        start = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - start)
    return cpu.precision, usable_cpus() * 2 * 1024**3 / min(times)
