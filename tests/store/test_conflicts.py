"""Studies that give one id two scores, or one name to two datasets."""

import json
import shutil
from pathlib import Path

import pytest

import study
from study.reports.report import tables_of
from study.reports.results import Results
from study.store.merging import merge
from study.store.reader import Study
from study.store.writer import open_for_writing
from tests.releases.release1 import NEW, in_a_copy  # noqa: F401
from tests.support import ROOT, run_in_new_process, stored, work_here


def copy_with(table, changes, to="other"):
    """The study `study`, with other values in the first row of a table. Returns that row as it was."""
    row = stored("study", table)[0]
    with open_for_writing(shutil.copytree("study", Path(to))) as store:
        store.write(table, row.get("run_id") or f"{row['search_id']}-{row['number']}", [row | changes])
    return row


def test_report_and_merge_name_a_run_with_two_scores_and_use_the_first():
    run = copy_with("runs", {"f1_all": 12.5})
    message = (
        f"other and study hold different scores for 1 run: {run['run_id']} (seed {run['seed']} of clab on intents: "
        f"f1_all 12.5 against {run['f1_all']:g}). Those of other are used. For the others, name study first."
    )
    reported = run_in_new_process("report", "other", "study", "--format", "json")
    assert (reported.returncode, reported.stderr) == (0, f"Warning: {message}\n")
    scores = json.loads(reported.stdout)["tables"][1]
    (mean,) = (cell["mean"] for cell in scores["cells"] if cell["score"] == "f1_all")
    assert mean == pytest.approx((12.5 + stored("study", "runs")[1]["f1_all"]) / 2)
    assert message in scores["notes"]
    assert message in tables_of(Results([Path("other"), Path("study")]), "main")[0].notes
    merged = run_in_new_process("merge", "other", "study", "--to", "all")
    assert (merged.returncode, merged.stderr) == (0, f"Warning: {message}\nall has 2 runs.\n")
    assert stored("all", "runs") == study.results("other").to_pylist()


@pytest.mark.parametrize("score", ["accuracy", "f1_all", "f1_unknown", "f1_known"])
def test_results_warns_of_any_score(score, caplog):
    run = copy_with("runs", {score: 12.5})
    assert study.results("study", "other")[score][0].as_py() == run[score]
    (message,) = caplog.messages
    assert f": {score} " in message
    assert "against 12.5)" in message


def test_the_same_scores_from_another_machine_are_no_conflict(caplog):
    copy_with("runs", {"node": "desktop", "seconds": 99.0})
    assert tables_of(Results([Path("study"), Path("other")]), None) == tables_of(Results([Path("study")]), None)
    assert caplog.messages == []


@pytest.mark.parametrize("table", ["predictions", "curves"])
def test_a_scores_only_study_named_first_gets_the_rows_behind_its_scores(table):
    changed = copy_with("runs", {"f1_all": 12.5})["run_id"]
    merge([Path("other")], Path("scores"), scores_only=True)
    merge([Path("scores"), Path("study")], Path("all"))
    expected = [row for row in stored("study", table) if row["run_id"] != changed]
    assert expected
    assert stored("all", table) == expected


def test_a_trial_with_two_scores_is_named(caplog):
    trial = copy_with("trials", {"value": 99.0})
    merge([Path("study"), Path("other")], Path("all"))
    (warning,) = caplog.messages
    assert f"1 trial: {trial['search_id']} (trial 0 of clab on intents: value {trial['value']:g} against 99)" in warning
    assert Study(Path("all")).records("trials") == Study(Path("study")).records("trials")
    assert warning.removeprefix("Warning: ") in tables_of(Results([Path("study"), Path("other")]), None)[0].notes


def test_two_goes_at_one_search_are_not_merged(refused):
    copy_with("trials", {"proposal": '{"encoder.learning_rate":0.005}'})
    assert "the same search, with different trials" in refused(merge, [Path("study"), Path("other")], Path("all"))
    assert not Path("all").exists()


@pytest.fixture
def marked():
    """Two studies of different files that are both called intents.csv, and each one's name in a report."""
    names = {}
    for folder, method in (("before", "clab"), ("after", "adb")):
        work_here(**NEW["search"] | {"method": method, "out": folder})
        names[folder] = f"intents #{stored(folder, 'runs')[0]['data_digest'][:6]}"
        Path("intents.csv").write_text("".join(Path("intents.csv").read_text().splitlines(keepends=True)[:-3]))
    return names


def measured(table):
    return {(cell["dataset"], cell["method"]) for cell in table.records() if cell["kind"] == "measured"}


@pytest.mark.parametrize("merged", [False, True])
def test_results_on_different_rows_have_their_own_headings(marked, merged):
    folders = [Path("before"), Path("after")]
    if merged:
        merge(folders, Path("all"))
    results = Results([Path("all")] if merged else folders)
    expected = {(marked["before"], "clab"), (marked["after"], "adb")}
    searches, *scores = (table for table in tables_of(results, None) if not table.title.startswith("What mattered"))
    assert {table.title: measured(table) for table in scores} == {f"{d}, 100% known": {(d, m)} for d, m in expected}
    assert all("different rows under the name intents" in " ".join(table.notes) for table in scores)
    assert {row.labels[:2] for row in searches.rows} == {(f"{d}, 100% known", m.upper()) for d, m in expected}
    (main,) = tables_of(results, "main")
    assert measured(main) == expected
    assert {name for name, _ in main.column_groups()} == set(marked.values())
    assert not any(cell.bold for row in main.rows for cell in row.cells)
    assert {row.labels[0] for row in tables_of(results, "datasets")[0].rows} == set(marked.values())


def test_a_marked_dataset_is_asked_for_by_either_name(marked):
    # A search that has no run yet.
    shutil.rmtree("after/runs")
    for asked, shown in (("intents", {*marked.values()}), *((name, {name}) for name in marked.values())):
        results = Results([Path("before"), Path("after")], datasets=[asked])
        assert {trial["dataset"] for trial in results.trials} == {d["name"] for d in results.datasets} == shown
        assert {series.dataset for series in results.series} == shown - {marked["after"]}


@pytest.mark.parametrize("table", [None, "main"])
def test_a_users_file_called_banking_stands_apart_from_the_benchmark_and_its_published_scores(table):
    shutil.copy("intents.csv", "banking.csv")
    work_here(dataset="banking.csv", recipe="recipe.yaml", model=None, known_ratio=0.5, seeds=1, out="own")
    results = Results([Path("own"), ROOT / "docs/results"], datasets=["banking"], known_ratios=[0.5])
    own, benchmark = (
        next(f"banking #{run['data_digest'][:6]}" for run in stored(folder, "runs") if run["dataset"] == "banking")
        for folder in ("own", ROOT / "docs/results")
    )
    records = [record for shown in tables_of(results, table, published=True) for record in shown.records()]
    assert {record["dataset"] for record in records if record["kind"] == "measured"} == {own, benchmark}
    assert {record["dataset"] for record in records if record["kind"] == "published"} == {benchmark}
