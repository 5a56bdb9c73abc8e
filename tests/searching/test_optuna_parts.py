"""Samplers, pruners, search seeds, and trials that a user has enqueued."""

import json
from collections import Counter
from pathlib import Path

import optuna
import pytest
import yaml
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from scipy.stats import chisquare, kstest

import study
from study.operations.planning import make_plan
from study.requests import SearchRequest
from study.searching.proposing.proposals import Proposer
from tests.support import TINY, run_study, stored, work_here

WORDS = "encoder.words"
RATE = "encoder.learning_rate"
FROZEN = {
    "method": "ce+neighbours",
    "encoder.epochs": 0,
    WORDS: {"low": 0.0, "high": 0.8},
    "boundary.neighbours": {"choices": [1, 3]},
    "boundary.keep": {"low": 0.5, "high": 0.99},
}
THREE_METHODS = {
    "method": {"choices": ["clab", "adb", "msp"]},
    RATE: {"low": 1e-4, "high": 1e-3},
    WORDS: {"choices": [0.0, 0.2, 0.4]},
}


class Counting(optuna.samplers.RandomSampler):
    """It proposes a tenth more for each of its draws that has a result, which takes a state of its own."""

    told = 0

    def after_trial(self, study, trial, state, values):
        self.told += state == optuna.trial.TrialState.COMPLETE

    def sample_independent(self, study, trial, param_name, param_distribution):
        return 0.1 + self.told / 10


class Merciless(optuna.pruners.BasePruner):
    def prune(self, study, trial):
        return True


@pytest.fixture
def options(bot_file, tmp_path, monkeypatch):
    """Give the options of a small search in this space, which writes to `out`."""
    monkeypatch.chdir(tmp_path)

    def of(space=FROZEN, **more):
        Path("mine.yaml").write_text(yaml.safe_dump(space))
        usual = {"dataset": bot_file, "model": TINY, "space": "mine.yaml", "seeds": 0, "folds": 2, "out": "out"}
        return usual | more

    return of


def searches(options):
    return make_plan(SearchRequest.of(options)).searches


def proposals(search, score):
    """List the proposals of all trials, if each ends with this score before the next begins."""
    proposer, ended = Proposer(search), []
    for number in range(search.trials):
        proposal = proposer.propose(number, ended, [])
        row = {"number": number, "state": "COMPLETE", "rankings": [score(proposal)]}
        ended.append(row | {"proposal": json.dumps(proposal, sort_keys=True)})
    return [json.loads(trial["proposal"]) for trial in ended]


def trials():
    return sorted(stored("out", "trials"), key=lambda trial: (trial["search_seed"], trial["number"]))


def journal():
    return optuna.load_study(study_name=None, storage=JournalStorage(JournalFileBackend("out/optuna.journal")))


def command(options):
    words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    return run_study("search", *words, "--executor", "process")


def test_random_draws_are_uniform_and_do_not_depend_on_the_scores(options):
    (search,) = searches(options(THREE_METHODS, sampler="random", trials=121))
    drawn = proposals(search, lambda proposal: proposal["method"] == "clab")[1:]
    assert drawn == proposals(search, lambda proposal: proposal[RATE])[1:]
    assert len({proposal[RATE] for proposal in drawn}) == 120
    assert chisquare(list(Counter(proposal["method"] for proposal in drawn).values())).pvalue > 0.01
    assert kstest([proposal[RATE] for proposal in drawn], "uniform", (1e-4, 9e-4)).pvalue > 0.01


@pytest.mark.parametrize("sampler", ["tpe", "gp"])
def test_a_learning_sampler_first_tries_each_method(options, sampler):
    (search,) = searches(options(THREE_METHODS, sampler=sampler, trials=3))
    assert [each["method"] for each in proposals(search, lambda _: 50)] == ["clab", "adb", "msp"]


@pytest.mark.parametrize("sampler", ["tpe", "gp"])
def test_a_learning_sampler_closes_in_on_the_best_value(options, sampler):
    (search,) = searches(options(sampler=sampler, trials=14))
    drawn = proposals(search, lambda proposal: -100 * (proposal[WORDS] - 0.6) ** 2)
    # Random draws would lie 0.25 away on average.
    assert sum(abs(proposal[WORDS] - 0.6) for proposal in drawn[8:]) / 6 < 0.12


def test_each_method_and_search_seed_has_its_own_draws(options):
    space = {RATE: THREE_METHODS[RATE]}
    planned = searches(options(space, method="adb,clab", search_seed="0,1", trials=2))
    assert len({proposals(search, lambda _: 50)[1][RATE] for search in planned}) == 4


def test_search_seeds_have_their_own_folds_and_one_confirmation(options):
    plan = make_plan(SearchRequest.of(options(search_seed="0,1")))

    def rows(search, purpose):
        return [fold.numbers.tolist() for (fold,) in search.deal(search.protocols(plan.inputs), purpose)]

    first, second = plan.searches
    assert rows(first, "search") != rows(second, "search")
    assert rows(first, "confirmation") == rows(second, "confirmation")


def test_search_seeds_store_their_own_winners_and_runs_and_a_later_seed_repeats_nothing(options):
    work_here(**options(trials=2, seeds=1))
    first = trials()
    work_here(**options(trials=2, seeds=1, search_seed="0,1"))
    assert trials()[:2] == first
    assert [trial["search_seed"] for trial in trials()] == [0, 0, 1, 1]
    assert sorted(winner["search_seed"] for winner in stored("out", "winners")) == [0, 1]
    assert sorted(study.results("out")["search_seed"].to_pylist()) == [0, 1]
    assert len(list(Path("out/recipes").iterdir())) == 2
    groups = json.loads(Path("out/study.json").read_text())["groups"]
    assert [group["replaced"] for group in groups.values()] == [False, False]


def test_a_table_takes_each_cells_training_from_its_own_search_seed():
    asked = {"table": "main", "space": "paper", "dataset": "demo", "method": "msp", "search_seed": "3,4"}
    plan = make_plan(SearchRequest.of(asked | {"model": TINY, "out": "absent"}))
    assert {(cell.search.search_seed, cell.trained_by.search_seed) for cell in plan.cells} == {(3, 3), (4, 4)}


def test_a_users_sampler_keeps_its_state_and_a_users_pruner_spares_only_the_start(options):
    parts = {"sampler": f"{__name__}:Counting", "pruner": f"{__name__}:Merciless", "allow_import": __name__}
    work_here(**options(trials=4, **parts))
    assert [json.loads(trial["proposal"])[WORDS] for trial in trials()[1:]] == pytest.approx([0.1, 0.2, 0.3])
    assert [len(trial["rankings"]) for trial in trials()] == [4, 1, 1, 1]
    assert {(trial["sampler"], trial["pruner"]) for trial in trials()} == {(parts["sampler"], parts["pruner"])}


def test_without_a_pruner_every_trial_runs_all_folds(options):
    work_here(**options(trials=5, pruner="none", sampler="random"))
    assert [len(trial["rankings"]) for trial in trials()] == [4] * 5
    assert [path.name.count("-random-unpruned-") for path in Path("out/recipes").iterdir()] == [1]


def test_optunas_own_classes_go_on_after_a_restart_without_repeating_a_trial(options):
    parts = {"sampler": "optuna.samplers:QMCSampler", "pruner": "optuna.pruners:HyperbandPruner"}
    parts["allow_import"] = "optuna.samplers,optuna.pruners"
    for count in (3, 6):
        work_here(**options(trials=count, **parts))
    assert len({trial["proposal"] for trial in trials()}) == 6


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sampler": "tpee"}, "Give tpe, gp, random, grid, or MODULE:CLASS"),
        ({"pruner": "median"}, "Give race, asha, none, or MODULE:CLASS"),
        ({"sampler": "optuna.samplers:QMCSampler"}, "add --allow-import optuna.samplers"),
        ({"pruner": "optuna:Study", "allow_import": "optuna"}, "not a subclass of optuna.pruners.BasePruner"),
        ({"pruner": "optuna.pruners:PercentilePruner", "allow_import": "optuna.pruners"}, "Write a subclass"),
    ],
)
def test_a_wrong_sampler_or_pruner_is_refused_before_any_work(options, refused, given, message):
    assert message in refused(searches, options(**given))


@pytest.mark.parametrize(
    ("written", "given", "expected"),
    [({}, {}, "tpe"), ({"sampler": "gp"}, {}, "gp"), ({"sampler": "gp"}, {"sampler": "tpe"}, "tpe")],
)
def test_the_command_chooses_the_sampler_before_the_space_does(options, written, given, expected):
    (search,) = searches(options(FROZEN | written, **given))
    assert search.sampler == expected


@pytest.mark.parametrize("name", ["tpee", ["gp"], "optuna.samplers:QMCSampler"])
def test_a_space_names_only_a_built_in_sampler(options, refused, name):
    assert "Give one of tpe, gp, random, grid" in refused(searches, options(FROZEN | {"sampler": name}))


def test_an_enqueued_trial_runs_with_its_boundary_once_the_search_has_room(options):
    work_here(**options(trials=2))
    wanted = {WORDS: 0.123, "boundary.neighbours": 3, "boundary.keep": 0.77}
    journal().enqueue_trial(wanted)
    assert "The enqueued trial 2 of the search" in (said := command(options(trials=2)).stderr)
    assert "give --trials 3" in said
    work_here(**options(trials=4))
    settings = json.loads(trials()[2]["params"])
    assert (settings["encoder"]["words"], settings["boundary"]["neighbours"]) == (0.123, 3)
    assert settings["boundary"]["keep"] == 0.77
    assert journal().trials[2].params == wanted
    assert [trial.state.is_finished() for trial in journal().trials] == [True] * 4


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({WORDS: 0.9}, "its encoder.words is 0.9, and the space allows 0 to 0.8"),
        ({"boundary.neighbours": 2}, "the space allows 1, 3"),
        ({"lr": 0.1}, "it sets lr, which the space does not search"),
    ],
)
def test_an_enqueued_trial_outside_the_space_is_refused_by_name_and_the_search_goes_on(options, params, reason):
    work_here(**options(trials=1))
    journal().enqueue_trial(params)
    ended = command(options(trials=3))
    assert ended.returncode == 0
    assert "The enqueued trial 1 of" in ended.stderr
    assert reason in ended.stderr
    assert [trial["state"] == "FAIL" for trial in trials()] == [False, True, False]


def test_an_enqueued_trial_outlives_a_change_of_the_ranges(options):
    work_here(**options(trials=1))
    journal().enqueue_trial({WORDS: 0.85})
    work_here(**options(FROZEN | {WORDS: {"low": 0.0, "high": 0.9}}, trials=2))
    assert json.loads(trials()[1]["proposal"]) == {WORDS: 0.85}
