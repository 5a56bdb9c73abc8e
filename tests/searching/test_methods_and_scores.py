"""Which methods a search takes, and how it scores them."""

import json

import pytest
from sklearn.metrics import accuracy_score, f1_score

from study.fitting.fit import fit
from study.fitting.workbench import Workbench
from study.operations.planning import make_plan
from study.requests import SearchRequest
from tests.support import TINY, as_whole, stored, work_here
from trainers.common.hardware import Hardware
from trainers.settings import Settings

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("method", ["msp", "doc", "openmax", "deepunk", "adb", "kccl+neighbours", "ce+kernel"])
@pytest.mark.parametrize("space", ["default", "auto"])
def test_any_detector_can_be_searched(bot_file, tmp_path, method, space):
    options = {"trials": 1, "folds": 2, "seeds": 1, "out": tmp_path / "out", "set": {"encoder.epochs": 1}}
    work_here(dataset=bot_file, method=method, space=space, **options)
    (trial,), (run,) = (stored(tmp_path / "out", table) for table in ("trials", "runs"))
    assert (trial["state"], run["method"]) == ("COMPLETE", method)
    assert 0.4 <= json.loads(run["params"])["boundary"]["keep"] <= 0.99


@pytest.mark.parametrize("metric", ["f1", "accuracy"])
def test_a_winners_value_is_scikit_learns_score_of_all_fresh_folds_rows_together(tmp_path, metric):
    options = {"dataset": "demo", "model": TINY, "set": {"encoder.epochs": 1}, "trials": 1, "metric": metric}
    work_here(seeds=0, out=tmp_path, **options)
    (winner,), plan = stored(tmp_path, "winners"), make_plan(SearchRequest.of(options))
    settings, workbench = Settings.model_validate_json(winner["params"]), Workbench(plan.inputs, Hardware.of("cpu"))
    labels, predicted, weights = [], [], []
    for (fold,) in plan.searches[0].deal(plan.searches[0].protocols(plan.inputs), "confirmation"):
        model, known = fit(settings, fold.split, 0, workbench), fold.split.intents
        held, unknown = ([row for row in fold.held_out if (row.label in known) == kind] for kind in (True, False))
        for rows in (held, unknown):
            labels += [row.label if row.label in known else "?" for row in rows]
            predicted += [prediction.intent or "?" for prediction in as_whole(model).predict(row.text for row in rows)]
            weights += [len(held) / len(rows)] * len(rows)
    f1 = f1_score(labels, predicted, average="macro", sample_weight=weights)
    expected = f1 if metric == "f1" else accuracy_score(labels, predicted, sample_weight=weights)
    assert winner["value"] == pytest.approx(100 * expected)


def test_per_seed_searches_inside_each_seeds_intents(tmp_path):
    options = {"dataset": "demo", "known_ratio": 0.25, "set": {"encoder.epochs": 1}, "out": tmp_path}
    work_here(trials=1, seeds=2, per_seed=True, **options)
    runs = stored(tmp_path, "runs")
    assert {run["search_id"] for run in runs} == {trial["search_id"] for trial in stored(tmp_path, "trials")}
    assert [len({run[name] for run in runs}) for name in ("search_id", "params", "group_id")] == [2, 1, 1]


def test_a_users_own_loss_and_detector_are_searched_only_when_allowed(bot_file, tmp_path, refused):
    options = {
        "dataset": bot_file,
        "method": "tests.own_parts:Smoothed+tests.own_parts:TopLogit",
        "set": {"encoder.epochs": 1, "encoder.options.smoothing": {"low": 0.2, "high": 0.3}},
        "out": tmp_path / "out",
    }
    assert "--allow-import tests.own_parts" in refused(work_here, trials=1, seeds=1, **options)
    work_here(trials=1, seeds=1, allow_import="tests.own_parts", **options)
    (run,) = stored(tmp_path / "out", "runs")
    assert 0.2 <= json.loads(run["params"])["encoder"]["options"]["smoothing"] <= 0.3
