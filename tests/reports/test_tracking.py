"""What TensorBoard and MLflow are given."""

import pytest

from tests.support import stored, work_here


def in_tensorboard(folder):
    from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

    events = EventMultiplexer().AddRunsFromDirectory(str(folder / "tensorboard")).Reload()
    return [
        {tag: [event.value for event in events.Scalars(run, tag)] for tag in tags["scalars"]}
        for run, tags in events.Runs().items()
    ]


def in_mlflow(folder):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    return [
        {name: [m.value for m in client.get_metric_history(run.info.run_id, name)] for name in run.data.metrics}
        for run in client.search_runs([client.get_experiment_by_name(folder.name).experiment_id])
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("tracker", "read"), [("tensorboard", in_tensorboard), ("mlflow", in_mlflow)])
def test_a_tracker_gets_each_run_and_trial_once(tmp_path, monkeypatch, tracker, read):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    options = {"dataset": "demo", "set": {"encoder.epochs": 2}, "trials": 1, "folds": 2, "out": tmp_path / "out"}
    work_here(seeds=1, **options)
    for _ in range(2):
        work_here(seeds=2, track=tracker, **options)
    (trial,), runs = ([each for each in read(tmp_path / "out") if ("test/f1_all" in each) == kind] for kind in (0, 1))
    assert trial["validation/ranking"] == pytest.approx(stored("out", "trials")[0]["rankings"])
    assert sorted(run["test/auroc"][0] for run in runs) == pytest.approx(
        sorted(r["auroc"] for r in stored("out", "runs"))
    )
    losses = sorted(point["value"] for point in stored("out", "curves") if point["name"] == "loss")
    assert sorted(value for run in runs for value in run["encoder/loss"]) == pytest.approx(losses)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
