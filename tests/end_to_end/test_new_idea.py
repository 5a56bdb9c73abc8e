"""A researcher's round: docs/new-idea.md, sweeps, few-shot runs and trackers."""

import csv
import io
import json
import re
import shlex
import shutil
import subprocess
from collections import Counter
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import study
from study.data.loading import load_dataset
from study.data.place import Place
from study.data.protocols import CrossValidated, HeldOutDev
from study.operations.planning import make_plan
from study.reports.figures import draw_figures
from study.reports.report import tables_of
from study.reports.results import Results
from study.requests import RunRequest, SearchRequest
from tests.support import ROOT, TINY, as_whole, run_in_new_process, run_study, stored, work_here
from trainers.batches import Batch
from trainers.features import Features

PAGE = (ROOT / "docs/new-idea.md").read_text()
MODULES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
COMMANDS = [
    shlex.split(line) for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) for line in block.splitlines()
]
FROZEN = {"dataset": "demo", "set": {"encoder.epochs": 0}}


def planned(kind=RunRequest, **options):
    return make_plan(kind.of({"dataset": "demo", "model": TINY, "out": "absent"} | options))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_page_goes_from_a_detector_to_a_compiled_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MODULES[0])
    run, report, compile_it, remove = COMMANDS[:4]
    quick = ["--model", TINY, "--seeds", 2, "--set", "encoder.epochs=1", "--executor", "process"]
    swept = run_in_new_process(*run[1:], *quick, env={"COLUMNS": "200"})
    assert swept.returncode == 0, swept.stderr
    assert re.search(r"Method +temperature +F1 all +AUROC +FPR95", swept.stdout)
    assert Counter(row["method"] for row in stored("studies/demo", "runs")) == {"adb": 2, "ce+mine:Energy": 6}
    assert Path("studies/demo/figures/sweep.png").stat().st_size > 5000

    assert run_study(*report[1:]).returncode == 0
    assert subprocess.run(compile_it, capture_output=True, input=b"").returncode == 0 and Path("table.pdf").exists()
    table = Path("table.tex").read_text()
    assert (table.count("Energy (ours)"), table.count("\\label{"), table.count("not run")) == (6, 2, 0)

    Path("mine.py").write_text(Path("mine.py").read_text() + "# edited\n")
    assert "has changed" in run_study(*run[1:], *quick, "--dry-run").stderr
    assert run_study(*remove[1:]).returncode == 0
    assert "6 runs missing" in run_study(*run[1:], *quick, "--dry-run").stdout


@pytest.mark.slow
def test_the_pages_class_of_synthetic_unknowns_reaches_its_detector_and_the_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("spliced.py").write_text(MODULES[-1])
    run, export, predict = (command[1:] for command in COMMANDS[4:])
    quick = ["--model", TINY, "--seeds", 1, "--set", "encoder.learning_rate=2e-3", "--executor", "process"]
    ended = run_study(*run, *quick)
    assert ended.returncode == 0, ended.stderr
    ended = run_in_new_process(*export)
    assert ended.returncode == 0, ended.stderr
    assert "Peru" in run_in_new_process(*predict).stdout
    model, (row,) = study.load("model", allow_import=["spliced"]), stored("spliced", "runs")
    texts = [each.text for each in load_dataset("demo").test]
    scores = {each["row"]: each["score"] for each in stored("spliced", "predictions")}
    assert [each.score for each in as_whole(model).predict(texts)] == pytest.approx(
        [*map(scores.get, range(len(texts)))], abs=0.1
    )
    # It starts at random, which in 128 dimensions is a cosine of about 0.1.
    unknown = model.boundary.detector.learned["unknown"]
    assert (model.embed(texts) @ unknown).mean() > 0.3 * np.linalg.norm(unknown) and row["auroc"] > 55


def test_the_page_has_every_field_that_a_part_is_handed():
    assert all(f"| `{field.name}` |" in PAGE for kind in (Features, Batch) for field in fields(kind))


def test_a_searchs_first_trial_takes_the_middle_of_an_own_options_range():
    ranges = {"boundary.options.a": {"low": 1.0, "high": 3.0}, "encoder.options.b": {"choices": [5, 7]}}
    own = {"method": "tests.own_parts:Smoothed+tests.own_parts:TopLogit", "allow_import": "tests.own_parts"}
    space = planned(SearchRequest, set=ranges, **own).searches[0].space
    first = space.at(space.nearest() | space.boundary_candidates(space.nearest())[0])
    assert (first.boundary.options, first.encoder.options) == ({"a": 2}, {"b": 5})


def test_a_sweep_is_the_grid_of_the_runs_that_set_would_give():
    swept = planned(sweep=["encoder.epochs=1,2", "boundary.eta=0.1,0.5,0.5"], method="adb,clab", seeds=1)
    alone = [planned(method="adb", seeds=1, set={"encoder.epochs": epochs}) for epochs in (1, 2)] + [
        planned(method="clab", seeds=1, set={"encoder.epochs": epochs, "boundary.eta": eta})
        for epochs in (1, 2)
        for eta in (0.1, 0.5)
    ]
    assert [run.id for run in swept.runs] == [plan.runs[0].id for plan in alone]
    assert "--sweep 'encoder.epochs=1, 2'" in swept.command and not swept.warnings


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
    assert cause in refused(planned, **options)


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


@pytest.mark.parametrize("all_rows", [False, True])
def test_shots_are_so_many_rows_of_each_known_intent_and_more_only_add(all_rows):
    demo = load_dataset("demo")
    kind = CrossValidated if all_rows else HeldOutDev
    whole, few, more = (kind(demo, Place("demo", 0.5, shots=shots), 3).split for shots in (0, 2, 5))
    assert whole.intents == few.intents and set(few.train) < set(more.train) < set(whole.train)
    assert Counter(row.label for row in few.train) == dict.fromkeys(few.intents, 2)
    assert Counter(row.label for row in few.dev) == dict.fromkeys([] if all_rows else few.intents, 2)
    assert set(few.train) != set(kind(demo, Place("demo", 1, shots=2), 4).split.train) & set(whole.train)


@pytest.mark.parametrize("options", [{"shots": 4}, {"labeled_ratio": 0.3}])
def test_a_search_sees_only_the_rows_that_its_runs_may(options):
    plan = planned(SearchRequest, **options)
    (search,), demo = plan.searches, plan.inputs.datasets["demo"]
    split = HeldOutDev(demo, Place("demo", 0.5, **options), 0).split
    assert {row for (fold,) in search.deal([search.protocol(demo)]) for row in fold.split.train + fold.held_out} == {
        *split.train,
        *split.dev,
    }
    assert search.id != planned(SearchRequest).searches[0].id


@pytest.mark.slow
def test_few_shot_searches_share_a_study_and_export_only_their_shots(tmp_path, bot_file, refused):
    options = {"dataset": bot_file, "trials": 1, "shots": "4,6", "seed": 7, "out": tmp_path / "out"}
    work_here(**options)
    assert sorted((run["shots"], run["seed"]) for run in stored(tmp_path / "out", "runs")) == [(4, 7), (6, 7)]
    assert work_here(**options) == 0
    results = Results([tmp_path / "out"])
    titles = [table.title for table in tables_of(results, None)]
    assert {"bot, 100% known, 4-shot", "bot, 100% known, 6-shot"} <= set(titles)
    assert "shots" in [picture.name for picture in draw_figures(results, results.series, only="shots")]
    assert "--shots" in refused(study.export, tmp_path / "out", tmp_path / "model", seed=7)
    study.export(tmp_path / "out", tmp_path / "model", seed=7, shots=4)
    assert "4-shot" in (tmp_path / "model/README.md").read_text().replace("\\", "")
    assert np.bincount(json.loads((tmp_path / "model/examples.json").read_text())["labels"]).tolist() == [4] * 6


@pytest.mark.slow
def test_cross_validated_shots_are_scored_on_as_many_rows_as_a_full_run(tmp_path, bot_file):
    options = {"dataset": bot_file, "recipe": "best", "set": {"encoder.all_rows": True}, "seeds": 1}
    for name, shots in (("all", None), ("one", 1)):
        work_here(shots=shots, out=tmp_path / name, **options)
    whole, one = (stored(tmp_path / name, "predictions") for name in ("all", "one"))
    assert [row["row"] for row in whole] == [row["row"] for row in one] != []
    assert np.mean([row["distance"] for row in one]) > np.mean([row["distance"] for row in whole])


@pytest.mark.slow
def test_one_seed_is_that_run_of_all_ten_and_is_not_shown_as_short(tmp_path):
    work_here(seed=7, out=tmp_path / "out", **FROZEN)
    (run,) = stored(tmp_path / "out", "runs")
    assert run["run_id"] == planned(**FROZEN).runs[7].id
    printed = run_study("report", tmp_path / "out", "--format", "csv").stdout
    assert {(row["seeds"], row["seeds_asked"]) for row in csv.DictReader(io.StringIO(printed))} == {("1", "1")}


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
