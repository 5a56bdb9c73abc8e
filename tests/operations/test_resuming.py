"""What a study does after a stop, a change or damage. The real kills are in test_faults.py."""

import json
import os
import pickle
import shutil

import optuna
import pytest
from rich.console import Console

import study
from study.fitting.workbench import Workbench
from study.operations.driver import queue_for
from study.operations.planning import make_plan
from study.requests import RunRequest, SearchRequest
from study.searching.proposing.journal import JOURNAL, open_journal
from study.store.writer import open_for_writing
from tests.support import ROOT, TINY, demo_rows, predictions_by_run, run_study, stored, work_here, write_csv
from trainers.common.hardware import Hardware
from trainers.errors import WorkFailed
from trainers.pretrained.model_files import find_model

pytestmark = pytest.mark.slow

QUICK = {"encoder.epochs": 1, "boundary.keep": 0.8}


def trials_of(folder):
    return sorted((t["number"], t["state"], t["value"], t["proposal"]) for t in stored(folder, "trials"))


@pytest.fixture
def search(bot_file, tmp_path):
    return lambda **more: work_here(
        **{"dataset": bot_file, "space": "default", "trials": 3, "seeds": 1, "set": QUICK, "out": tmp_path / "out"}
        | more
    )


def test_a_search_stopped_again_and_again_equals_an_undisturbed_one(search, tmp_path):
    search(trials=8, out=tmp_path / "calm")
    for steps in (1, 7, 2, 8, 9, 7, 8, 9, None):
        search(trials=8, stop_after=steps)
    assert trials_of(tmp_path / "out") == trials_of(tmp_path / "calm")
    assert len({trial[3] for trial in trials_of(tmp_path / "out")}) == 8
    assert predictions_by_run(tmp_path / "out") == predictions_by_run(tmp_path / "calm")
    assert search(trials=8) == 0


@pytest.mark.parametrize("kept", [0.0, 0.37, 0.71, 0.999])
def test_a_cut_off_journal_is_repaired(search, tmp_path, kept):
    search()
    before, journal = trials_of(tmp_path / "out"), tmp_path / "out" / JOURNAL
    os.truncate(journal, int(kept * journal.stat().st_size))
    search(trials=4)
    assert trials_of(tmp_path / "out")[:3] == before
    storage = open_journal(journal)
    trials = optuna.load_study(study_name=optuna.get_all_study_names(storage)[0], storage=storage).trials
    for ours, theirs in zip(trials_of(tmp_path / "out"), trials, strict=True):
        assert theirs.state.name == ours[1]
        assert json.loads(ours[3]).items() < theirs.params.items()


def test_more_trials_and_seeds_extend_a_study_and_a_new_winner_stands_apart(tmp_path):
    # The first trial reads only two tokens of each text.
    (space := tmp_path / "wide.yaml").write_text(
        "encoder: {epochs: 1, max_length: 4}\noverrides: [{when: {}, encoder: {max_length: {low: 4, high: 30}}}]"
    )
    options = {"dataset": "demo", "space": space, "out": tmp_path / "out"}
    work_here(trials=1, seeds=1, **options)
    work_here(trials=2, seeds=2, **options)
    runs = sorted((run["recipe"].split("-trial")[1] != "0", run["seed"]) for run in stored(tmp_path / "out", "runs"))
    assert runs == [(False, 0), (True, 0), (True, 1)]
    cells = json.loads(run_study("report", tmp_path / "out", "--format", "json").stdout)["tables"][1]["cells"]
    assert sorted(cell["seeds"] for cell in cells if cell["score"] == "f1_all") == [1, 2]


def test_a_changed_dataset_space_or_model_is_refused_by_name(search, bot_file, tmp_path, refused):
    model = shutil.copytree(find_model(TINY).folder, tmp_path / "encoder")
    search(trials=1, model=model)
    own = {"dataset": bot_file, "model": model, "space": tmp_path / "mine.yaml", "trials": 1, "out": tmp_path / "own"}
    own["space"].write_text("encoder: {epochs: 1}\nboundary: {scale: {low: 1, high: 2}}")
    work_here(stop_after=0, **own)
    own["space"].write_text("encoder: {epochs: 2}\nboundary: {scale: {low: 1, high: 2}}")
    assert "encoder.epochs was 1, and is 2" in refused(work_here, **own)
    assert "open_share was 0.3, and is 0.5" in refused(search, model=model, open_share=0.5)
    (model / "vocab.txt").write_text((model / "vocab.txt").read_text().replace("[unused1]", "[unused]"))
    assert f"model '{model}' has changed" in refused(search, model=model)
    write_csv(bot_file, demo_rows(6)[1:])
    assert "dataset 'bot' has changed" in refused(search)


def test_a_job_that_goes_on_with_another_worker_does_only_what_is_left_and_gives_the_same(bot_file, tmp_path):
    options = {"dataset": bot_file, "model": TINY, "trials": 2, "folds": 2, "seeds": 1, "set": {"encoder.epochs": 1}}
    calm = work_here(space="default", out=tmp_path / "calm", **options)
    plan, steps = make_plan(SearchRequest.of(options | {"space": "default", "out": tmp_path / "out"})), 0
    workbench = Workbench(plan.inputs, Hardware.of("cpu"))
    with open_for_writing(plan.folder) as store, queue_for(plan, store, Console(quiet=True), int) as (queue, runs):
        while job := queue.next_job():
            steps += 1
            while queue.on_step(job, next(pickle.loads(pickle.dumps(job)).steps(workbench))):
                job, steps = queue.resumed(job), steps + 1
        grid = make_plan(RunRequest.of({"dataset": bot_file, "model": TINY, "method": "adb,msp", "seeds": 1}))
        runs.add(grid.runs)
        job = runs.next_job()
        assert runs.on_step(job, next(job.steps(workbench))).goes_on
        assert runs.resumed(job).runs == job.runs[1:]
    assert steps == calm
    assert trials_of(tmp_path / "out") == trials_of(tmp_path / "calm")


def test_a_run_does_not_depend_on_what_ran_before_it(bot_file, tmp_path, monkeypatch):
    options = {"dataset": bot_file, "method": "clab,doc,adb", "seeds": 2, "set": QUICK | {"boundary.dropout": True}}
    for name in ("forward", "backward"):
        monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / f"{name}-cache"))
        work_here(out=tmp_path / name, reverse=name == "backward", **options)
    work_here(out=tmp_path / "cached", **options)
    assert len(expected := predictions_by_run(tmp_path / "forward")) == 6
    assert predictions_by_run(tmp_path / "backward") == predictions_by_run(tmp_path / "cached") == expected
    assert expected["clab", 0] != expected["clab", 1]


def test_a_cut_off_result_file_is_named_and_then_made_again(search, tmp_path, refused):
    search(trials=1)
    for table in ("runs", "trials"):
        (path,) = (tmp_path / "out" / table).iterdir()
        os.truncate(path, 100)
        assert f"{path} is cut off" in refused(search, trials=1)
        path.unlink()
        search(trials=1)
        assert len(stored(tmp_path / "out", table)) == 1


def test_a_full_disk_is_named_and_nothing_is_lost(search, tmp_path):
    search(trials=1)
    (tmp_path / "out/.study.json").symlink_to("/dev/full")
    with pytest.raises(WorkFailed, match=r"study\.json: No space left"):
        search(trials=2)
    search(trials=2)
    assert len(trials_of(tmp_path / "out")) == 2


def test_a_read_only_folder_is_named(bot_file):
    # Root may write wherever permissions alone forbid it.
    with pytest.raises(WorkFailed, match="Cannot write /sys/study"):
        study.run(bot_file, model=TINY, out="/sys/study")


def test_a_folder_that_is_no_study_is_left_alone(search, bot_file, refused):
    assert "not empty, and is not a study" in refused(search, out=bot_file.parent)


def test_a_second_writer_is_refused(tmp_path, refused):
    with open_for_writing(tmp_path):
        assert "Another command" in refused(open_for_writing(tmp_path).__enter__)


def test_a_search_stops_when_its_first_trials_all_fail(search):
    options = {"method": "tests.own_parts:Failing+msp", "allow_import": "tests.own_parts"}
    with pytest.raises(WorkFailed, match=r"first 4 jobs all failed.*ZeroDivisionError: on purpose"):
        search(trials=20, set=QUICK | {"encoder.options.fault": "raise"}, **options)


def test_a_search_with_no_winner_tries_its_failed_trials_again(search, tmp_path):
    options = {"method": "tests.own_parts:Failing+msp", "allow_import": "tests.own_parts", "trials": 1}
    for _ in range(2):
        assert search(set=QUICK | {"encoder.options.fault": "raise"}, **options) == 1
    assert [trial[:2] for trial in trials_of(tmp_path / "out")] == [(0, "FAIL")]


def test_seeds_that_failed_before_do_not_stop_a_grid(bot_file, tmp_path):
    options = {"dataset": bot_file, "out": tmp_path / "out", "allow_import": "tests.own_parts"}
    options |= {"method": "ce+msp,tests.own_parts:Failing+msp", "set": QUICK | {"encoder.options.fault": "raise"}}
    for seeds in (4, 5):
        work_here(seeds=seeds, **options)
    assert len(stored(tmp_path / "out", "runs")) == len(stored(tmp_path / "out", "failures")) == 5


def test_a_failed_seed_is_shown_and_tried_again(bot_file, tmp_path, monkeypatch):
    options = {"dataset": bot_file, "seeds": 3, "set": QUICK, "out": tmp_path / "out"}
    options |= {"method": "ce+tests.own_parts:FailsAtSeedOne,ce+msp", "allow_import": "tests.own_parts"}
    work_here(**options)
    report = run_study("report", tmp_path / "out", "--format", "markdown").stdout
    assert len(stored(tmp_path / "out", "runs")) == 5
    assert "(2/3)" in report
    assert "Failed: seed 1" in report
    assert "on purpose" in report
    monkeypatch.setenv("MENDED", "1")
    assert work_here(**options) == 1
    assert stored(tmp_path / "out", "failures") == []


@pytest.fixture
def format1(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/releases/format1", tmp_path / "format1"))


def test_a_study_of_format_1_opens_reports_and_exports(format1):
    assert sorted(study.results("study")["seed"].to_pylist()) == [0, 1]
    assert "space-trial" in run_study("report", "study").stdout
    assert len(study.export("study", "again").intents) == 4


def test_a_recipe_and_a_model_of_format_1_still_work(format1):
    (recipe,) = (ROOT / "tests/releases/format1/study/recipes").iterdir()
    assert work_here(dataset="intents.csv", recipe=recipe, model=None, seeds=2, out="study") == 0
    expected = [
        json.loads(line) for line in (ROOT / "tests/releases/format1/predictions.jsonl").read_text().splitlines()
    ]
    predictions = study.load("model").predict(line["text"] for line in expected)
    assert [p.nearest for p in predictions] == [line["nearest"] for line in expected]
    assert [p.score for p in predictions] == pytest.approx([line["score"] for line in expected], abs=1e-3)


@pytest.mark.parametrize(("path", "opening"), [("study/study.json", study.results), ("model/model.json", study.load)])
def test_a_newer_format_is_refused(format1, tmp_path, refused, path, opening):
    (tmp_path / "format1" / path).write_text('{"format": 99}')
    assert "has format 99" in refused(opening, path.split("/")[0])
