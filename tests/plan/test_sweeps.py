"""Sweeps, single seeds, and the ranges of a user's own options."""

import csv
import io

import pytest

from study.reports.figures import draw_figures
from study.reports.report import tables_of
from study.reports.results import Results
from study.requests import SearchRequest
from tests.support import demo_plan, run_study, stored, work_here

FROZEN = {"dataset": "demo", "set": {"encoder.epochs": 0}}


def test_a_searchs_first_trial_takes_the_middle_of_an_own_options_range():
    ranges = {"boundary.options.a": {"low": 1.0, "high": 3.0}, "encoder.options.b": {"choices": [5, 7]}}
    own = {"method": "tests.own_parts:Smoothed+tests.own_parts:TopLogit", "allow_import": "tests.own_parts"}
    space = demo_plan(SearchRequest, set=ranges, **own).searches[0].space
    first = space.at(space.nearest() | space.boundary_candidates(space.nearest())[0])
    assert (first.boundary.options, first.encoder.options) == ({"a": 2}, {"b": 5})


def test_a_sweep_is_the_grid_of_the_runs_that_set_would_give():
    swept = demo_plan(sweep=["encoder.epochs=1,2", "boundary.eta=0.1,0.5,0.5"], method="adb,clab", seeds=1)
    alone = [demo_plan(method="adb", seeds=1, set={"encoder.epochs": epochs}) for epochs in (1, 2)] + [
        demo_plan(method="clab", seeds=1, set={"encoder.epochs": epochs, "boundary.eta": eta})
        for epochs in (1, 2)
        for eta in (0.1, 0.5)
    ]
    assert [run.id for run in swept.runs] == [plan.runs[0].id for plan in alone]
    assert "--sweep 'encoder.epochs=1, 2'" in swept.command
    assert not swept.warnings


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sweep": ["encoder.epochs"]}, "KEY=V1,V2"),
        ({"sweep": ["encoder.epoch=1,2"]}, "Did you mean 'encoder.epochs'"),
        ({"sweep": ["encoder.epochs=1,-2"]}, "encoder.epochs is -2"),
        ({"sweep": ["boundary.scale=1,2"]}, "would change nothing"),
        ({"sweep": ["encoder.epochs=1,2"], "set": ["encoder.epochs=3"]}, "Leave one of them out"),
        ({"sweep": ["known_ratio=0.25,0.5"]}, "--known-ratio"),
        ({"seed": "7", "seeds": 3}, "Leave one of them out"),
        ({"shots": "0"}, "--shots is 0"),
    ],
)
def test_what_cannot_be_run_is_refused_with_the_cause(refused, options, cause):
    assert cause in refused(demo_plan, **options)


@pytest.mark.slow
def test_a_sweeps_table_has_a_column_for_the_setting_in_numeric_order(tmp_path):
    work_here(
        method="ce+neighbours", sweep={"boundary.neighbours": [10, 2, 1]}, seeds=2, out=tmp_path / "out", **FROZEN
    )
    results = Results([tmp_path / "out"])
    scores, _ = tables_of(results, None)
    assert scores.heads == ("Method", "neighbours")
    assert [row.labels[1] for row in scores.rows] == ["1", "2", "10"]
    assert "All rows have encoder.epochs=0." in scores.notes
    assert [picture.name for picture in draw_figures(results, results.series, only="sweep")] == ["sweep"]


@pytest.mark.slow
def test_one_seed_is_that_run_of_all_ten_and_is_not_shown_as_short(tmp_path):
    work_here(seed=7, out=tmp_path / "out", **FROZEN)
    (run,) = stored(tmp_path / "out", "runs")
    assert run["run_id"] == demo_plan(**FROZEN).runs[7].id
    printed = run_study("report", tmp_path / "out", "--format", "csv").stdout
    assert {(row["seeds"], row["seeds_asked"]) for row in csv.DictReader(io.StringIO(printed))} == {("1", "1")}
