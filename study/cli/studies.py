"""`study search` and `study run`."""

import shlex
import sys
from typing import Annotated, Any

import typer

from study.cli import options as o
from study.cli.output import say, show
from trainers.errors import BadInput


def search(
    context: typer.Context,
    dataset: o.Dataset = None,
    known_ratio: o.KnownRatio = None,
    method: o.Method = None,
    space: Annotated[str, o.option("default, paper, best, or a YAML file.", "NAME|FILE")] = "default",
    trials: Annotated[int, o.option("How many settings of the encoder to try.", "N")] = 20,
    folds: Annotated[int, o.option("How many parts the known intents are dealt into.", "N")] = 3,
    open_share: Annotated[
        float | None, o.option("The share of unknown texts in use. By default 1 − known ratio, or 0.3.", "S")
    ] = None,
    metric: Annotated[str, o.option("What a trial is scored on.", "f1|accuracy")] = "f1",
    per_seed: Annotated[
        bool, typer.Option("--per-seed", help="Search again inside each seed's known intents.")
    ] = False,
    seeds: o.Seeds = 10,
    model: o.Model = None,
    set: o.Set = None,
    out: o.Out = None,
    data_dir: o.DataDir = None,
    dry_run: o.DryRun = False,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    unknown_label: o.UnknownLabel = None,
    allow_import: o.AllowImport = None,
    address: o.Address = None,
    cpus_per_trial: o.Cpus = 1,
    gpus_per_trial: o.Gpus = None,
    ranks: o.Ranks = 1,
    deepspeed: o.DeepSpeed = None,
    concurrency: o.Concurrency = None,
    wait: o.Wait = 900,
) -> None:
    """Search for the best settings on held-out intents, then run the winner for ten seeds."""
    _work(context.params, searching=True)


def run(
    context: typer.Context,
    dataset: o.Dataset = None,
    known_ratio: o.KnownRatio = None,
    method: o.Method = None,
    recipe: Annotated[str, o.option("default, paper, best, or a YAML file.", "NAME|FILE")] = "default",
    labeled_ratio: Annotated[str | None, o.option("The share of training rows that are used.", "R,...")] = None,
    table: Annotated[
        str | None,
        o.option("main, accuracy, ablation, contrastive, positives, labeled-ratio or datasets.", "NAME"),
    ] = None,
    seeds: o.Seeds = 10,
    model: o.Model = None,
    set: o.Set = None,
    out: o.Out = None,
    data_dir: o.DataDir = None,
    dry_run: o.DryRun = False,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    unknown_label: o.UnknownLabel = None,
    allow_import: o.AllowImport = None,
    address: o.Address = None,
    cpus_per_trial: o.Cpus = 1,
    gpus_per_trial: o.Gpus = None,
    ranks: o.Ranks = 1,
    deepspeed: o.DeepSpeed = None,
    concurrency: o.Concurrency = None,
    wait: o.Wait = 900,
) -> None:
    """Run a recipe over a grid of datasets, ratios, methods and seeds, or one of the papers' tables."""
    _work(context.params, searching=False)


def _work(given: dict[str, Any], searching: bool) -> None:
    from rich.console import Console

    from study.execute.driver import data_summary, execute
    from study.plan.planning import make_plan
    from study.reports.report import tables_of
    from study.reports.results import Results
    from study.reports.terminal import print_tables
    from study.requests import RunRequest, SearchRequest

    options = {name: value for name, value in given.items() if name != "dry_run"} | {"set": _changes(given["set"])}
    try:
        plan = make_plan((SearchRequest if searching else RunRequest).of(options))
        for line in data_summary(plan):
            say(line)
        if given["dry_run"]:
            # It imports torch, which the driver otherwise does without.
            from study.execute.estimate import dry_run

            for line in dry_run(plan):
                show(line)
            return
        outcome = execute(plan)
    except KeyboardInterrupt:
        say(f"Stopped. All finished work is kept. To go on: {shlex.join(['study', *sys.argv[1:]])}")
        raise typer.Exit(130) from None
    if outcome.run_ids or searching or given["table"] == "datasets":
        results = Results([plan.folder], datasets=list(plan.inputs.datasets), run_ids=outcome.run_ids)
        print_tables(tables_of(results, given.get("table")), Console())
    own = outcome.run_ids and any(dataset.own for dataset in plan.inputs.datasets.values())
    recipes = f", and its winner's settings in {plan.folder / 'recipes'}" if searching else ""
    say(f"The study is in {plan.folder}{recipes}.")
    if own:
        say(f"For a model: study export {shlex.quote(str(plan.folder))} --to model")
    outcome.raise_failures()


def _changes(assignments: list[str] | None) -> dict[str, Any]:
    from search_spaces.loader import parse_value

    changes = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise BadInput(f"--set takes KEY=VALUE, as in encoder.epochs=3, and got '{assignment}'.")
        changes[key.strip()] = parse_value(value)
    return changes
