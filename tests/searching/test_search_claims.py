"""What a search says of itself must be true."""

import json

import numpy as np
import pytest

import study
from search_spaces.loader import parse
from search_spaces.ranges import Choices
from search_spaces.space import RecipeContext
from search_spaces.tree import SpaceTree
from study.operations.dry_run import dry_run
from study.operations.planning import make_plan
from study.requests import SearchRequest
from study.searching.importance.importances import importances
from study.searching.standings import rankings_of
from study.store.reader import Study
from tests.support import TINY, random_model, stored, work_here
from trainers.detectors import Detector, Verdict

FROZEN = {"encoder.epochs": 0, "encoder.trained_layers": 0}
ON_DEMO = {"dataset": "demo", "trials": 1, "seeds": 1, "folds": 2}


def space_file(folder, **content):
    (path := folder / "space.yaml").write_text(json.dumps(FROZEN | content))
    return path


class Peaked(Detector):
    """Its scores are noisier the further its option `peak` is from 0.7."""

    def fit(self, train, dev):
        return {"means": np.stack([train.vectors[train.labels == label].mean(0) for label in range(train.classes)])}

    def judge(self, state, features):
        distances = np.linalg.norm(features.vectors[:, None] - state["means"], axis=2)
        noise = np.cos(7919 * features.vectors.sum(1)) * abs(self.settings.options["peak"] - 0.7)
        return Verdict(distances, distances.min(1) + 0.4 * noise)


@pytest.mark.slow
def test_the_best_value_is_found_on_the_scale_of_the_space(tmp_path):
    boundary = {"keep": 0.8, "options": {"peak": {"low": 0.0, "high": 1.0}}}
    space = space_file(tmp_path, method=f"ce+{__name__}:Peaked", boundary=boundary)
    work_here(**ON_DEMO | {"seeds": 0}, space=space, allow_import=__name__, out=tmp_path / "out")
    (effect,) = importances(Study(tmp_path / "out").records("trials"))
    assert effect.shown
    assert effect.best == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize(
    ("choices", "is_log_scaled"),
    [([1e-5, 1e-4, 1e-3, 1e-2], True), ([1, 2, 5, 10], True), ([0.01, 0.3, 0.6, 0.9], False), ([0, 1, 10], False)],
)
def test_choices_are_on_a_log_scale_if_they_grow_by_factors(choices, is_log_scaled):
    assert Choices(choices=choices).is_log_scaled == is_log_scaled


@pytest.mark.slow
@pytest.mark.parametrize(
    "boundary",
    [{"keep": {"low": 0.5, "high": 0.99}}, {"keep": None, "scale": {"low": 0.5, "high": 2.0}}],
    ids=["by a share", "by the detector's own setting"],
)
def test_a_tuned_threshold_is_no_gain(tmp_path, boundary):
    work_here(**ON_DEMO, space=space_file(tmp_path, method="adb", boundary=boundary), out=tmp_path / "out")
    (winner,), (trial,) = stored(tmp_path / "out", "winners"), stored(tmp_path / "out", "trials")
    assert winner["gain"] is None
    assert winner["params"] == trial["params"]
    assert json.loads(stored(tmp_path / "out", "runs")[0]["settings"])["boundary"]["open_share"] == 0.5


def test_numbers_in_scientific_notation_are_numbers():
    written = b"""
    encoder: {learning_rate: {choices: [1e-5, 2e-4, 1E-3]}, prompt: 1e3, options: {floor: 3e-2}}
    overrides: [{when: {encoder.learning_rate: 1e-5}, encoder: {epochs: 9}}]
    shortlist: [{encoder.learning_rate: 1e-5}]
    """
    space = parse(written, "space")
    tree = SpaceTree(space.branches(RecipeContext("demo", 0.5)), space.strategy)
    assert tree.nearest() == {"encoder.learning_rate": 2e-4}
    listed = tree.at(tree.nearest(*tree.strategy.shortlist)).encoder
    assert (listed.learning_rate, listed.epochs, listed.options, listed.prompt) == (1e-5, 9, {"floor": 0.03}, "1e3")


def test_a_pruned_trial_ranks_below_the_leader_that_beat_it():
    start = {"number": 0, "state": "COMPLETE", "rankings": [70, 70, 80]}
    leader = {"number": 1, "state": "COMPLETE", "rankings": [80, 80, 81]}
    pruned = {"number": 2, "state": "PRUNED", "rankings": [76, 76]}
    assert rankings_of([start, leader, pruned]) == {0: 80, 1: 81, 2: 77}


@pytest.mark.slow
def test_a_dry_run_of_reuse_names_the_model_that_the_run_will_use(tmp_path):
    poor = str(random_model(tmp_path / "poor", "bert", hidden_size=8, num_hidden_layers=1, num_attention_heads=1))
    space = space_file(tmp_path, method="adb", boundary={"keep": {"low": 0.5, "high": 0.99}})
    options = ON_DEMO | {"trials": 2, "space": space, "model": [poor, TINY], "out": tmp_path / "out"}
    work_here(**options)
    assert stored(tmp_path / "out", "runs")[0]["model"] == TINY
    assert f"It starts from adb on {TINY}." in dry_run(make_plan(SearchRequest.of(options | {"reuse": True})))


@pytest.mark.slow
@pytest.mark.parametrize("table", [None, "main"])
def test_a_group_whose_seeds_all_failed_is_reported_as_failed(tmp_path, table):
    methods = {"method": "adb,tests.own_parts:Failing+adb", "allow_import": "tests.own_parts"}
    changes = {"encoder.epochs": 1, "encoder.options.fault": "raise"}
    work_here(dataset="demo", seeds=2, **methods, set=changes, out=tmp_path)
    assert len(stored(tmp_path, "failures")) == 2
    for form in ("text", "csv", "latex"):
        assert "Failing" in str(study.report(tmp_path, table=table, format=form, scores="f1_all,auroc,f1_by_class"))
    assert "Failed: seed 0, 1" in " ".join(study.report(tmp_path, table=table).tables[0].notes)
