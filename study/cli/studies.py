"""`study search` and `study run`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from study.cli.output import show
from study.options import Option, ScoreNames, flag
from study.requests import RunRequest, SearchRequest
from study.text import say

if TYPE_CHECKING:
    from study.operations.driver import Outcome
    from study.plan.plan import Plan

DryRun = Annotated[bool, Option("List what is missing, and estimate its time.")]


class SearchOptions(SearchRequest):
    scores: ScoreNames = ()
    dry_run: DryRun = False


class RunOptions(RunRequest):
    scores: ScoreNames = ()
    dry_run: DryRun = False


def search(options: SearchOptions) -> None:
    """Search for the best settings of a method, or of each in a --table, then run each winner for up to ten seeds."""
    _plan_and_execute(options)


def run(options: RunOptions) -> None:
    """Run a recipe over a grid of datasets, ratios, methods and seeds, or one of the papers' tables."""
    _plan_and_execute(options)


def _plan_and_execute(options: SearchOptions | RunOptions) -> None:
    """Do the work that the options ask for, and then show its result and the next command."""
    from study.operations.driver import data_summary, execute
    from study.operations.dry_run import dry_run
    from study.operations.planning import make_plan
    from study.reports.report import score_names

    scores = score_names(options.scores)
    try:
        plan = make_plan(options)
        plan.warn()
        for line in data_summary(plan):
            say(line)
        if options.dry_run:
            for line in dry_run(plan):
                show(line)
            return
        outcome = execute(plan)
    except KeyboardInterrupt:
        say(f"Stopped. All finished work is kept. To go on: {shlex.join(['study', *sys.argv[1:]])}")
        raise typer.Exit(130) from None
    _show_result(options, plan, outcome, scores)
    recipes = ", and the chosen settings in its recipes/" if outcome.has_winner else ""
    say(f"The study is in {plan.folder}{recipes}.")
    say(_next_command(options, plan, outcome))
    outcome.raise_failures()


def _next_command(options: SearchOptions | RunOptions, plan: "Plan", outcome: "Outcome") -> str:
    """Return the line with the command that most people give next."""
    from study.operations.choosing import options_for
    from study.store.reader import Study

    folder = str(plan.folder)
    if outcome.run_ids and not options.table and any(each.is_users_file for each in plan.inputs.datasets.values()):
        options_needed = options_for(Study(plan.folder), outcome.run_ids)
        return f"For a model: {shlex.join(['study', 'export', folder, '--to', 'model', *options_needed])}"
    if not outcome.run_ids and outcome.search_ids:
        return f"For each trial: {shlex.join(['study', 'trials', folder])}"
    words = ["study", "report", folder]
    if options.table:
        # The tables share a folder, and by default each shows its paper's methods and ratios.
        words += ["--table", options.table]
        for name in ("method", "known_ratio"):
            if values := getattr(options, name):
                words += [flag(name), ",".join(map(str, values))]
    return f"For more: {shlex.join([*words, '--details'])}"


def _show_result(options: SearchOptions | RunOptions, plan: "Plan", outcome: "Outcome", scores: list[str]) -> None:
    """Print the table of what was asked for, and what the searches gained.

    One bot's search with no test file gives one estimate instead.
    """
    from rich.console import Console

    from study.reports.expectation import chosen_model, expectation, winner_of_one_bot
    from study.reports.formats.terminal import print_tables
    from study.reports.report import tables_of
    from study.reports.results import Results
    from study.reports.searches.gains import findings
    from study.store.reader import files_in

    searching = isinstance(options, SearchOptions)
    if not (outcome.run_ids or searching or options.table == "datasets"):
        return
    results = Results([plan.folder], None, list(plan.inputs.datasets), (), outcome.run_ids, outcome.search_ids)
    winner = winner_of_one_bot(results) if searching and not scores and not options.table else None
    if winner:
        for line in (chosen_model(winner), *expectation(winner)):
            show(line)
        return
    # Without a run, a search has only its trials to show.
    table = options.table if outcome.run_ids or not searching else None
    tables = tables_of(results, table, published=searching, scores=scores, details=False)
    if table:
        tables[-1].findings = findings(results)
    print_tables(tables, Console())
    if isinstance(options, RunOptions) and options.sweep:
        from study.reports.figures import draw_figures

        for picture in draw_figures(results, results.series, scores, only="sweep"):
            say(picture.write_in_study(files_in(plan.folder)))
