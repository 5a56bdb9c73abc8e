"""A researcher's steering of a search: changed spaces, other studies' leaders, and limits."""

import csv
import io
from pathlib import Path

import numpy as np
import optuna
import pytest
import yaml
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

import study
from study.store.settings import flat, read_settings
from tests.releases.release2 import output_of
from tests.support import demo_rows, stored, work_here, write_csv

pytestmark = pytest.mark.slow
WORDS, CHARACTERS = "encoder.words", "encoder.characters"
FROZEN = {"method": "ce+neighbours", "encoder.epochs": 0, "boundary.keep": {"low": 0.5, "high": 0.99}}


@pytest.fixture
def search(bot_file, tmp_path, monkeypatch):
    """Runs one in `out`, and gives its number of steps."""
    monkeypatch.chdir(tmp_path)

    def run(space, **options):
        Path("mine.yaml").write_text(yaml.safe_dump(FROZEN | space))
        usual = {"dataset": bot_file, "space": "mine.yaml", "seeds": 0, "folds": 2, "out": "out"}
        return work_here(**usual | options)

    return run


def tried(key=WORDS, folder="out"):
    trials = sorted(stored(folder, "trials"), key=lambda trial: trial["number"])
    return [flat(read_settings(trial["params"]))[key] for trial in trials]


def test_a_new_choice_repeats_no_trial_and_either_command_then_has_nothing_to_do(search):
    narrow, wide = ({WORDS: {"choices": choices}} for choices in ([0.0, 0.2], [0.0, 0.2, 0.4, 0.6]))
    search(narrow, trials=9)
    assert search(wide, trials=9)
    assert sorted(tried()) == [0.0, 0.2, 0.4, 0.6]
    assert len({trial["search_id"] for trial in stored("out", "trials")}) == 1
    assert len(stored("out", "winners")) == 2
    journal = optuna.load_study(study_name=None, storage=JournalStorage(JournalFileBackend("out/optuna.journal")))
    assert [trial.params[WORDS] for trial in journal.trials] == tried()
    assert [search(space, trials=9) for space in (narrow, wide)] == [0, 0]


def test_kept_trials_count_unless_they_leave_no_room_and_the_sampler_is_told_of_them(search, monkeypatch):
    search({WORDS: {"low": 0.0, "high": 0.2}}, trials=3)
    told, add = [], optuna.Study.add_trial
    monkeypatch.setattr(optuna.Study, "add_trial", lambda own, trial: told.append(trial.params) or add(own, trial))
    search({WORDS: {"low": 0.0, "high": 0.4}, CHARACTERS: {"choices": [0.0, 0.2]}}, trials=4)
    assert len(tried()) == 4
    assert told[:3] == [{WORDS: words, CHARACTERS: 0.0} for words in tried()[:3]]
    search({WORDS: {"low": 0.0, "high": 0.5}, CHARACTERS: {"choices": [0.0, 0.2]}}, trials=2)
    assert len(set(zip(tried(), tried(CHARACTERS), strict=True))) == 6


def test_a_trial_outside_a_narrowed_space_cannot_win_nor_be_its_start(search):
    search({WORDS: {"choices": [0.0, 0.3]}}, trials=2)
    search({WORDS: {"choices": [0.8, 0.9]}}, trials=2, seeds=1)
    winner = max(stored("out", "winners"), key=lambda winner: winner["trials_tried"])
    assert tried() == [0.0, 0.3, 0.8, 0.9]
    assert winner["start"] == 2
    assert winner["number"] in (2, 3)
    assert "The lead is over trial 2" in " ".join(str(study.report("out", details=True)).split())


def test_export_takes_the_winner_of_the_space_as_it_is_now(search):
    for choices in ([0.0, 0.01], [0.9, 0.95]):
        search({CHARACTERS: {"choices": choices}}, trials=9, seeds=1, out="shrinking")
        exported = study.export("shrinking", "model").settings.encoder.characters
        assert exported in choices


def test_methods_that_are_asked_for_each_get_a_search_of_their_own(search):
    space = {"method": {"choices": ["ce+neighbours", "ce+kernel"]}}
    search(space, trials=2)
    search(space, trials=2, method="ce+neighbours,ce+kernel")
    assert len({winner["search_id"] for winner in stored("out", "winners")}) == 3


def test_new_boundaries_are_tried_on_the_earlier_leader(search):
    search({"boundary.neighbours": {"choices": [9]}}, trials=1)
    search({"boundary.neighbours": {"choices": [9, 1, 2]}}, trials=1)
    first, second = sorted(stored("out", "trials"), key=lambda trial: trial["number"])
    assert second["rankings"][-1] > first["rankings"][-1]
    assert tried("boundary.neighbours")[1] in (1, 2)


def test_a_range_in_an_option_goes_on_only_if_it_holds_all_trials(search):
    for choices, searches in (([0.0, 0.2], 1), ([0.0, 0.2, 0.4], 1), ([0.5], 2)):
        search({}, trials=9, set={WORDS: {"choices": choices}})
        assert len({trial["search_id"] for trial in stored("out", "trials")}) == searches
    assert sorted(tried()) == [0.0, 0.2, 0.4, 0.5]


def test_another_studys_leaders_are_tried_first_and_its_winner_can_be_a_base(search, refused):
    space = {CHARACTERS: {"low": 0.0, "high": 0.5}}
    search(space | {"encoder.max_length": 20}, trials=5, out="first", sampler="random", pruner="none")
    leaders = study.trials("first").to_pandas().query("state == 'COMPLETE' and number > 0")
    search(space, trials=2, start_from="first", dataset=write_csv(Path("other.csv"), demo_rows(5)))
    assert tried(CHARACTERS) == [0.0, leaders.sort_values(["won", "ranking"]).iloc[-1][CHARACTERS]]
    assert "is not a study" in refused(search, space, start_from="absent")

    (recipe,) = Path("first/recipes").iterdir()
    search({"base": str(recipe), WORDS: {"choices": [0.0, 0.05]}}, trials=2, out="built")
    assert (tried("encoder.max_length", "built"), tried(WORDS, "built")) == ([20, 20], [0, 0.05])
    assert "builds on itself" in refused(search, {"base": "mine.yaml"}, out="circle")


@pytest.mark.parametrize("all_rows", [False, True])
def test_a_joint_search_ranks_by_the_mean_and_runs_one_setting_everywhere(search, bot_file, all_rows):
    files = [bot_file, write_csv(Path("other.csv"), demo_rows(14)[180:])]
    space, options = {WORDS: {"choices": [0.0, 0.3]}, "encoder.all_rows": all_rows}, {"dataset": files, "trials": 2}
    options |= {"known_ratio": [0.8, 0.7]}
    search(space, jointly=True, seeds=1, **options)
    search(space, out="apart", **options | {"trials": 1})
    (first, _), (winner,), runs = (stored("out", table) for table in ("trials", "winners", "runs"))
    assert first["rankings"] == pytest.approx(np.mean([t["rankings"] for t in stored("apart", "trials")], axis=0))
    assert len({(run["dataset"], run["known_ratio"]) for run in runs}) == 4
    for run in runs:
        own = {"boundary.open_share": round(1 - run["known_ratio"], 1)}
        assert flat(read_settings(run["settings"])) == flat(read_settings(winner["params"])) | own
    assert "bot + other, 80% known + 70% known" in str(
        study.report("out", dataset="other", format="markdown", details=True)
    )
    assert study.export("out", "model", dataset="other", known_ratio=0.8).intents[0] in dict(demo_rows(14)).values()
    assert search(space, jointly=True, seeds=1, **options) == 0


def test_a_joint_search_takes_a_file_with_all_and_with_some_intents_known(search):
    search({WORDS: {"choices": [0.0, 0.3]}}, jointly=True, known_ratio=[0.8, 1], trials=1, seeds=1)
    assert {run["known_ratio"] for run in stored("out", "runs")} == {0.8, 1}


def test_a_limit_on_the_time_to_predict_drops_an_architecture_after_one_fold(search, monkeypatch):
    timed = []

    def by_its_views(model):
        timed.append(model.settings.encoder.characters)
        return 3.0 if timed[-1] else 9.0

    monkeypatch.setattr("study.searching.scoring.jobs.predict_ms", by_its_views)
    space = {CHARACTERS: {"choices": [0.0, 0.1, 0.2]}, "encoder.shortest_ngram": {"choices": [3, 1]}}
    search(space, trials=9, max_predict_ms=5)
    rows = list(csv.DictReader(io.StringIO(output_of("trials", "out", "--format", "csv"))))
    assert [(row["state"], row["folds"]) for row in rows if row[CHARACTERS] == "0.0"] == [("PRUNED", "1")]
    assert "above --max-predict-ms" in rows[0]["reason"]
    assert len(timed) == 2
    assert {row["predict_ms"] for row in rows[1:]} == {"3.0"}
    assert stored("out", "winners")[0]["number"] > 0
    assert "time to predict" in str(study.report("out", format="html"))
    search(space, trials=9, max_predict_ms=1, out="none")
    assert len(stored("none", "trials")) == 2
    assert not stored("none", "winners")
