"""`study merge`, and studies whose files or names clash."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import study
from search_spaces.loader import as_recipe
from study.store.merging import merge
from study.store.writer import open_for_writing
from tests.releases.release1 import NEW, in_a_copy  # noqa: F401
from tests.support import run_study, stored, work_here
from trainers.settings import Settings

RECIPE = "intents-1-clab-trial0"


def search(out, dropout):
    """Its space's name follows `dropout`, and its winner's file name does not."""
    space = Path(f"dropout-{dropout}.yaml")
    space.write_text(Path("one-point.yaml").read_text().replace("epochs: 1", f"epochs: 1\n  dropout: {dropout}"))
    work_here(**NEW["search"] | {"space": space, "seeds": 1, "out": out})


def dropouts(folder):
    return {
        path.stem: yaml.safe_load(path.read_text())["encoder"]["dropout"] for path in Path(folder).glob("recipes/*")
    }


def by_run(folder, table):
    return sorted(stored(folder, table), key=lambda row: row["run_id"])


@pytest.mark.slow
def test_the_command_joins_studies_into_one_that_exports_and_goes_on():
    search("a", 0.2)
    search("b", 0.3)
    shutil.copytree("a", "twin")
    ended = run_study("merge", "a", "b", "twin", "--to", "all")
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "all has 2 runs.\n")
    for table in ("runs", "predictions", "curves"):
        assert by_run("all", table) == sorted(by_run("a", table) + by_run("b", table), key=lambda row: row["run_id"])
    assert stored("all", "trials") == stored("a", "trials") + stored("b", "trials")
    assert dropouts("all") == {RECIPE: 0.2, f"{RECIPE}-2": 0.3}
    study.export("all", "again", recipe="dropout-0.3-trial0")
    assert json.loads(Path("again/model.json").read_text())["run_id"] == stored("b", "runs")[0]["run_id"]
    recipe = f"all/recipes/{RECIPE}-2.yaml"
    assert work_here(dataset="intents.csv", recipe=recipe, model=None, seeds=1, out="all") == 0


@pytest.mark.slow
def test_scores_only_keeps_every_winners_recipe():
    search("a", 0.2)
    search("b", 0.3)
    search("c", 0.4)
    merge([Path("a"), Path("b")], Path("both"))
    assert run_study("merge", "both", "b", "c", "--to", "all", "--scores-only").returncode == 0
    assert {path.name for path in Path("all").glob("[!.]*")} == {"study.json", "runs", "trials", "winners", "recipes"}
    assert dropouts("all") == {RECIPE: 0.2, f"{RECIPE}-2": 0.3, f"{RECIPE}-3": 0.4}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["study", "--to", "model"], "model is not empty"), (["study", "encoder", "--to", "all"], "is not a study")],
)
@pytest.mark.slow
def test_the_command_refuses_bad_folders_and_writes_nothing(arguments, message):
    before = set(Path().rglob("*"))
    ended = run_study("merge", *arguments)
    assert ended.returncode == 2
    assert message in ended.stderr
    assert len(ended.stderr.splitlines()) == 1
    assert set(Path().rglob("*")) == before


def test_two_spaces_in_one_study_each_keep_their_winner_however_often_they_run():
    shutil.copy("one-point.yaml", "other.yaml")
    for space in ("one-point.yaml", "other.yaml", "other.yaml", "one-point.yaml"):
        work_here(**NEW["search"] | {"space": space, "seeds": 0, "out": "a"})
    names = {path.stem: yaml.safe_load(path.read_text())["name"] for path in Path("a/recipes").iterdir()}
    assert names == {RECIPE: "one-point-trial0", f"{RECIPE}-2": "other-trial0"}


def test_a_recipe_from_before_a_setting_was_added_is_not_written_twice():
    before = Path(f"study/recipes/{RECIPE}.yaml").read_text()
    settings = Settings.model_validate_json(stored("study", "runs")[0]["settings"])
    with open_for_writing(Path("study")) as store:
        store.write_recipe(
            f"{RECIPE}.yaml", as_recipe("space-trial0", settings, {"dataset": "intents", "known_ratio": 1.0})
        )
    assert "words" not in before
    assert [path.read_text() for path in Path("study/recipes").iterdir()] == [before]


@pytest.mark.parametrize("edit", [b"encoder: {epochs: 9}", b"base: [", b"\xff\xfe\x00", b""])
def test_a_recipe_that_the_user_edited_stays(edit):
    search("a", 0.2)
    winner = (path := Path(f"a/recipes/{RECIPE}.yaml")).read_bytes()
    path.write_bytes(edit)
    search("a", 0.2)
    assert (path.read_bytes(), path.with_stem(f"{RECIPE}-2").read_bytes()) == (edit, winner)
