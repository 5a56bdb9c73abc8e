"""The committed study in docs/results, and the pages that are written from it."""

import re

import pytest
from scipy import stats

from benchmarks.pages.blocks import PAGES, STUDY, filled
from benchmarks.pages.paper_tables import claims, verdicts
from benchmarks.pages.score_tables import da_adb
from search_spaces.loader import load, shipped
from search_spaces.space import RecipeContext
from study.reports.report import tables_of
from study.reports.results import Results
from study.searching.standings import winner_behind
from study.tables import TABLES
from tests.support import stored
from trainers.settings import Settings

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def committed():
    return Results([STUDY])


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_pages_show_the_committed_study(committed, path):
    page = path.read_text()
    blocks = re.findall(r"-->\n(\|.*?)<!-- end -->", page, re.DOTALL)
    assert blocks
    assert all(re.search(r"\d\.\d\d", block) for block in blocks)
    assert filled(page, committed) == page, "run `make results`"


def test_each_committed_series_on_a_benchmark_has_seeds_0_to_9(committed):
    # The pages say so of every mean, and a series that was run seed by seed gets no mark while it is partial.
    on_benchmarks = [series for series in committed.series if not series.first["own_data"]]
    assert {tuple(sorted(series.runs)) for series in on_benchmarks} == {tuple(range(10))}


def test_the_shipped_recipes_still_give_the_committed_settings(committed):
    changes = {line.variant: line.changes for table in TABLES.values() for line in table.lines}
    named = [series for series in committed.series if series.recipe in shipped("recipe")]
    assert {series.recipe for series in named} == {"best", "default", "paper"}
    for series in named:
        variant = series.first["variant"]
        context = RecipeContext(*series.place[:2], equal_steps=bool(variant))
        now = load(series.recipe, "recipe").with_values(changes[variant]).resolve(context, series.method).start
        assert now == Settings.model_validate_json(series.first["settings"])


def test_the_best_recipe_is_its_searches_winners(committed):
    searches = [
        trials for trials in committed.trials_by_search().values() if trials[0]["space"] == "best" and len(trials) > 1
    ]
    assert len(searches) == 9
    for trials in searches:
        winner = max((trial for trial in trials if trial["state"] == "COMPLETE"), key=lambda trial: trial["value"])
        now = load("best", "recipe").resolve(RecipeContext(winner["dataset"], winner["known_ratio"])).start
        assert now == Settings.model_validate_json(winner["params"])


def test_each_searched_run_has_the_row_that_gives_its_recipe(committed):
    searched = [run for run in stored(STUDY, "runs") if run["search_id"] and run.get("tuned_on") != "open-dev"]
    assert searched
    assert all(winner_behind(run, committed.winners) for run in searched)


def test_the_default_recipes_boundaries_are_its_searches_winners(committed):
    firsts = [trials[0] for trials in committed.trials_by_search().values() if trials[0]["space"] == "default"]
    # The searches that the recipe came from had no confirmation, so they have no row of `winners`.
    firsts = [trial for trial in firsts if not committed.winner_of(trial["search_id"])]
    assert len({(trial["dataset"], trial["known_ratio"]) for trial in firsts}) == 9
    for trial in firsts:
        now = (
            load("default", "recipe")
            .resolve(RecipeContext(trial["dataset"], trial["known_ratio"]), trial["method"])
            .start
        )
        assert now == Settings.model_validate_json(trial["params"])


def test_a_claim_is_the_paired_difference_of_its_two_lines(committed):
    (row,) = (
        row
        for row in claims(committed, "default").rows
        if row.labels == ("KCCL over cross-entropy", "CLAB − w/o KCCL", "banking, 25% known")
    )
    runs = sorted(stored(STUDY, "runs"), key=lambda run: run["seed"])
    wanted = [
        r
        for r in runs
        if (r["recipe"], r["dataset"], r["known_ratio"], r["labeled_ratio"]) == ("default", "banking", 0.25, 1)
    ]
    theirs = stats.ttest_rel(
        *([r["f1_all"] for r in wanted if r["method"] == method] for method in ("clab", "ce+adbes"))
    )
    assert (row.cells[0].record["low"], row.cells[0].record["high"]) == pytest.approx(theirs.confidence_interval())


def test_da_adb_stands_beside_the_adb_of_its_own_search(committed):
    adb, _ = da_adb(committed).rows
    wanted = {"recipe": "default-trial0", "method": "adb", "dataset": "banking", "known_ratio": 0.25}
    scores = [run["f1_all"] for run in stored(STUDY, "runs") if wanted.items() <= run.items()]
    assert adb.cells[0].text.startswith(f"{sum(scores) / len(scores):.2f} ±")
    assert adb.cells[-1].text == "71.62"


def test_a_verdict_counts_its_claims_comparisons(committed):
    counts = {row.labels[0]: [cell.text for cell in row.cells[:3]] for row in verdicts(committed, "default").rows}
    said = [row.cells[1].text for row in claims(committed, "default").rows if row.labels[0] == "CLAB over ADB"]
    assert counts["CLAB over ADB"] == [str(said.count(word)) for word in ("holds", "not shown", "reversed")]
    assert all(counts["CLAB over DOC"])
    assert sum(map(int, counts["CLAB over DOC"])) == 9


def test_a_tuned_boundary_that_lost_is_said_to_have_lost(committed):
    notes = " ".join(tables_of(committed, None)[0].notes)
    assert re.search(
        r"On stackoverflow, 25% known, any method, space auto[^.]*, trial 0 with a tuned boundary led", notes
    )
