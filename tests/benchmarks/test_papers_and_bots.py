"""The programs in benchmarks/ that repeat runs, and that score choices with hindsight."""

import shutil

import pytest

from benchmarks.bots.against_single import CHOICE, compared
from benchmarks.bots.practice import named_bot
from benchmarks.pages.blocks import STUDY
from benchmarks.papers import hindsight
from benchmarks.papers.repeating import repeated
from tests.support import TINY, stored, work_here

pytestmark = pytest.mark.slow


def test_a_run_repeats_from_its_stored_settings_with_an_empty_cache(tmp_path, monkeypatch):
    work_here(dataset="demo", seeds=2, labeled_ratio=0.6, set={"encoder.epochs": 1}, out=tmp_path / "out")
    run = max(stored(tmp_path / "out", "runs"), key=lambda run: run["seed"])
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    assert repeated(run)["f1_all"] == run["f1_all"]


def test_hindsight_finds_the_threshold_that_parts_known_from_unknown():
    rows = [{"label": label, "nearest": "a", "score": score} for label, score in (("a", 1), ("a", 2), (None, 3))]
    assert hindsight.best_f1(rows, ["a"]) == 100
    rows.append({"label": "a", "nearest": "a", "score": 4})
    assert hindsight.best_f1(rows, ["a"]) == pytest.approx((80 + 200 / 3) / 2)


def test_hindsight_passes_over_runs_that_kept_only_their_scores(tmp_path, capsys):
    shutil.copytree(STUDY, tmp_path / "more")
    work_here(dataset="demo", seeds=1, set={"encoder.epochs": 1}, out=tmp_path / "more")
    capsys.readouterr()
    hindsight.main(str(tmp_path / "more"))
    (line,) = capsys.readouterr().out.splitlines()
    assert "on demo" in line
    assert "1 of 1 seeds" in line


def test_a_searchs_choice_and_each_single_recipe_are_scored_on_rows_that_chose_nothing(tmp_path):
    found = compared(named_bot("demo:0", tmp_path), model=TINY, trials=1, set={"encoder.steps": 4})
    assert found[CHOICE]["ranking"] > 30
    assert len(found) == 4
    assert all(30 < own["accuracy"] <= own["at the best threshold"] + 1e-9 for own in found.values())
