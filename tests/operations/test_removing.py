"""`study remove`."""

import io
import json
import shlex
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import optuna
import pytest

import study
from study.cli import app
from study.searching.proposing.journal import JOURNAL, open_journal
from study.store.merging import merge
from study.store.reader import Study
from study.store.writer import open_for_writing
from tests.releases.release1 import FORMAT1
from tests.support import Killed, stored, work_here

pytestmark = pytest.mark.slow

FROZEN = {"dataset": "demo", "seeds": 2, "set": {"encoder.epochs": 0}}
RUN, SEARCH = FROZEN | {"method": "adb,msp"}, FROZEN | {"method": "ce+neighbours", "trials": 2, "folds": 2}
TABLES = ("runs", "predictions", "trials", "winners")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("removing")
    for options in (RUN, SEARCH):
        work_here(out=folder / "plain", **options)
    merge([folder / "plain"], folder / "merged")
    return folder


@pytest.fixture(params=["plain", "merged"])
def folder(request, whole, tmp_path):
    return shutil.copytree(whole / request.param, tmp_path / "out")


def remove(folder, options):
    app(["remove", str(folder), *shlex.split(options)], standalone_mode=False)


def contents(folder):
    found = Study(folder)
    return [len(found.table(name)) for name in TABLES] + [len(found.recipes())]


def test_a_method_goes_whole_and_the_same_command_runs_it_again(folder):
    kept = [run for run in stored(folder, "runs") if run["method"] != "msp"]
    remove(folder, "--method MSP --yes")
    assert stored(folder, "runs") == kept
    assert {row["run_id"] for row in stored(folder, "predictions")} == {run["run_id"] for run in kept}
    assert (work_here(out=folder, **SEARCH), work_here(out=folder, **RUN)) == (0, 2)


@pytest.mark.parametrize("how", ["--method ce+neighbours", "--recipe '{recipe}'", "--search '{space}'"])
def test_a_search_goes_with_its_runs_and_another_may_take_its_name(folder, how):
    recipe = next(run["recipe"] for run in stored(folder, "runs") if run["search_id"])
    remove(folder, how.format(recipe=recipe, space=stored(folder, "trials")[0]["space"]) + " --yes")
    assert {run["method"] for run in stored(folder, "runs")} == {"adb", "msp"}
    assert (stored(folder, "trials"), stored(folder, "winners"), list(folder.glob("recipes/*"))) == ([], [], [])
    assert optuna.get_all_study_names(open_journal(folder / JOURNAL)) == []
    assert work_here(out=folder, **SEARCH | {"open_share": 0.2}) > 2


def test_one_run_goes_alone_and_shows_as_missing(folder, capfd):
    run = next(run for run in stored(folder, "runs") if run["search_id"])
    remove(folder, f"--run {run['run_id']} --yes")
    app(["report", str(folder)], standalone_mode=False)
    assert "(1/2)" in capfd.readouterr().out
    assert len(stored(folder, "trials")) == 2
    assert work_here(out=folder, **SEARCH) == 1


@pytest.mark.parametrize(("answer", "left"), [("y\n", 4), ("\n", 6), ("no\n", 6)])
def test_it_shows_what_would_go_and_asks(folder, monkeypatch, capfd, answer, left):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    remove(folder, "--method adb")
    assert "2 runs of adb" in capfd.readouterr().out
    assert len(stored(folder, "runs")) == left


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--yes", "Say what to remove"),
        ("--method adb,doc --yes", "It has: adb, ce+neighbours, msp"),
        ("--recipe default --yes", "nothing was removed"),
        ("--method adb --known-ratio 0.25 --yes", "It has: 0.5"),
        ("--method adb --shots 5 --yes", "--shots 5"),
        ("--method adb", "--yes"),
    ],
)
def test_nothing_goes_when_it_is_refused(folder, monkeypatch, refused, options, cause):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    before = contents(folder)
    assert cause in refused(remove, folder, options)
    assert contents(folder) == before


def test_a_kill_at_any_write_leaves_all_or_nothing(folder, tmp_path, monkeypatch):
    before, options = contents(folder), "--method ce+neighbours,msp --yes"
    remove(done := shutil.copytree(folder, tmp_path / "done"), options)
    seen = []
    for writes in count():
        copy, left = shutil.copytree(folder, tmp_path / str(writes)), iter(range(writes))

        def dying(change, left=left):
            def changed(path, *arguments, **keywords):
                if next(left, None) is None:
                    raise Killed
                return change(path, *arguments, **keywords)

            return changed

        with monkeypatch.context() as patch, suppress(Killed):
            for name in ("unlink", "replace"):
                patch.setattr(Path, name, dying(getattr(Path, name)))
            remove(copy, options)
            break
        seen.append(contents(copy))
        with open_for_writing(copy):
            assert [len(stored(copy, name)) for name in TABLES] == seen[-1][:-1]
    assert {tuple(each) for each in seen} == {tuple(before), tuple(contents(done))}
    assert len(seen) > 4


def test_every_file_that_goes_is_listed_and_edited_recipes_stay(tmp_path, capfd):
    folder = shutil.copytree(FORMAT1 / "study", tmp_path / "study")
    (recipe,), (rows,) = folder.glob("recipes/*"), folder.glob("data/*")
    edited = {"mine.yaml": "", "a-trial0.yaml": "# Good.\n", "b-trial0.yaml": "overrides: []\n"}
    for name, addition in edited.items():
        recipe.with_name(name).write_text(recipe.read_text() + addition)
    remove(folder, "--method clab --yes")
    listed = capfd.readouterr().out
    assert recipe.name in listed
    assert rows.name in listed
    assert {path.name for path in folder.glob("*/*.*")} == set(edited)
    assert not len(study.results(folder))
    assert json.loads((folder / "study.json").read_text())["groups"] == {}
