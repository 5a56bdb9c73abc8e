"""Ranking, racing and confirming, on made-up scores."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from study.searching.pruning.pruners import Pruning, make_pruner
from study.searching.scoring.confirmation import FreshAnswers, _margin
from study.searching.scoring.scorer import FoldAnswers, MeanScorer
from study.searching.scoring.shifts import best_shift, normal_shift
from study.searching.standings import contender, leader
from trainers.scores import auroc, oscr


def running(scores):
    return (np.cumsum(scores) / np.arange(1, len(scores) + 1)).tolist()


def trial(number, scores):
    return {"number": number, "state": "COMPLETE" if len(scores) == 4 else "PRUNED", "rankings": running(scores)}


@pytest.mark.parametrize("seed", range(3))
def test_the_ranking_scores_equal_plain_loops_and_scikit_learn(seed):
    random = np.random.default_rng(seed)
    labels, nearest, scores = random.integers(-1, 3, 80), random.integers(0, 3, 80), random.integers(0, 9, 80)
    pairs = [
        (nearest[known] == labels[known]) * ((scores[known] < scores[other]) + (scores[known] == scores[other]) / 2)
        for known in np.flatnonzero(labels >= 0)
        for other in np.flatnonzero(labels < 0)
    ]
    assert oscr(labels, nearest, scores) == pytest.approx(100 * np.mean(pairs))
    assert auroc(labels, scores) == pytest.approx(100 * roc_auc_score(labels < 0, scores))


@pytest.mark.parametrize(
    ("scores", "own", "leaders", "beaten"),
    [
        ([10], 0, 0, False),
        ([59, 89], 0, 0, True),
        ([63, 86], 0, 0, False),
        ([59, 89], 2, 0, False),
        ([57, 87], 2, 0, True),
        ([61, 91], 0, 2, True),
        ([59, 89, 69, 79, 99, 99], 0, 0, True),
    ],
)
def test_a_trial_drops_out_by_its_differences_on_the_same_folds_and_the_head_starts(scores, own, leaders, beaten):
    pruning = Pruning(make_pruner("race"), [trial(0, [60, 90, 70, 80]) | {"head_start": leaders}])
    verdicts = [pruning.should_stop(1, fold, value + own) for fold, value in enumerate(running(scores), 1)]
    assert verdicts[-1] == beaten


@pytest.mark.parametrize(("pruner", "verdicts"), [("asha", [True, False]), ("none", [False, False])])
def test_asha_judges_a_first_fold_by_the_trials_that_ended_before_a_restart(pruner, verdicts):
    pruning = Pruning(make_pruner(pruner), [trial(number, [60 + number] * 4) for number in range(3)])
    assert [pruning.should_stop(3, 1, 61), pruning.should_stop(4, 1, 63)] == verdicts


def test_a_trial_with_one_round_of_folds_is_ranked_on_those_alone():
    first, short = trial(0, [60, 60, 90, 90]), {"state": "COMPLETE"}
    assert leader([first, trial(1, [61, 61]) | short])["number"] == 1
    assert leader([trial(0, [90, 90, 60, 60]), trial(1, [89, 89]) | short])["number"] == 0
    assert leader([first, trial(1, [59, 59]) | short | {"head_start": 2}])["number"] == 1


def test_the_threshold_keeps_clear_of_a_cliff_that_the_final_model_may_have_elsewhere():
    """Nothing but chance lies between 0 and 1, and the last in-scope row is just before the unknown ones."""
    known, unknown = np.append(np.linspace(-0.5, 0, 98), [0.5, 0.99]), np.linspace(1, 1.2, 100)
    labels = np.repeat([0, -1], 100)
    fold = FoldAnswers(labels, np.zeros(200, int), np.append(known, unknown))
    assert 0.3 < best_shift(MeanScorer.of("accuracy", [0.3], [1]), [fold], -0.3, 0.99, 0.1) < 0.85


def test_of_two_that_tie_the_smaller_model_contends_and_a_dropped_one_never():
    trials = [trial(0, [80] * 4), trial(1, [79.95] * 4), trial(2, [79] * 4), trial(3, [99] * 2)]
    assert contender(trials, lambda each: -each["number"])["number"] == 1
    assert contender(trials, lambda _: 0)["number"] == 0


def test_a_trial_that_fell_behind_on_later_folds_does_not_tie_with_a_leader_that_never_ran_them():
    trials = [trial(0, [80] * 4), trial(1, [81] * 2) | {"state": "COMPLETE"}, trial(2, [81, 81, 70, 70])]
    assert contender(trials, lambda each: -each["number"])["number"] == 1


def test_the_gains_interval_covers_when_intents_differ_and_folds_share_rows():
    scorer, covered, sources = MeanScorer.of("accuracy", [0.3], [12]), [], np.repeat(np.arange(12), 20)
    for seed in range(60):
        random = np.random.default_rng(seed)
        sides = []
        for _ in range(2):
            # Neither side is better, but each is good at some intents.
            wrong = random.uniform(size=len(sources)) < random.uniform(0, 0.5, 12)[sources]
            labels = [np.where(sources % 3 == part, -1, sources) for part in (0, 1, 2) * 2]
            answers = [FoldAnswers(each, sources, np.where((each < 0) != wrong, 1, -1)) for each in labels]
            sides.append([FreshAnswers(each, sources, 12) for each in answers])
        first, second = (scorer([fold.answers for fold in side]) for side in sides)
        covered.append(abs(first - second) < _margin(scorer, *sides) < 25)
    assert np.mean(covered) > 0.88


@pytest.mark.parametrize("open_share", [0.2, 0.5])
def test_the_normal_shift_is_where_the_weighted_densities_cross(open_share):
    random = np.random.default_rng(0)
    labels = np.repeat([0, 1, -1], 20_000)
    scores = random.normal(np.where(labels < 0, 1, 0), 0.5)
    # Half of the known rows have the wrong intent nearest, so accepting them gains nothing.
    fold = FoldAnswers(labels, np.zeros_like(labels), scores)
    crossing = 0.5 + 0.25 * np.log(0.5 * (1 - open_share) / open_share)
    assert normal_shift([fold], open_share, -1, 2) == pytest.approx(crossing, abs=0.03)
