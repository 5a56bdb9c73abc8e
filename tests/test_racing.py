"""Ranking, racing and confirming, on made-up scores."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from study.searching.confirmation import FreshAnswers, _margin
from study.searching.importances import effects, effects_in_search
from study.searching.racing import contender, is_beaten
from study.searching.scoring import Answers, Scorer
from trainers.scores import auroc, oscr


def running(scores):
    return (np.cumsum(scores) / np.arange(1, len(scores) + 1)).tolist()


def trial(number, scores, method="clab", **proposal):
    state = "COMPLETE" if len(scores) == 4 else "PRUNED"
    facts = {"number": number, "state": state, "method": method, "proposal": json.dumps(proposal)}
    return facts | {"rankings": running(scores)}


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
    ("scores", "costs_more", "beaten"),
    [
        ([10], False, False),
        ([59, 89], False, True),
        ([63, 86], False, False),
        ([63, 86], True, True),
        ([61, 90], True, False),
    ],
)
def test_a_trial_drops_out_by_its_differences_on_the_same_folds(scores, costs_more, beaten):
    assert is_beaten(running(scores), trial(0, [60, 90, 70, 80]), costs_more) == beaten


def test_of_two_that_tie_the_smaller_model_contends_and_a_dropped_one_never():
    trials = [trial(0, [80] * 4), trial(1, [79.95] * 4), trial(2, [79] * 4), trial(3, [99] * 2)]
    assert contender(trials, lambda each: -each["number"])["number"] == 1
    assert contender(trials, lambda _: 0)["number"] == 0


def test_the_gains_interval_covers_when_intents_differ_and_folds_share_rows():
    scorer, covered, sources = Scorer("accuracy", 0.3, 12), [], np.repeat(np.arange(12), 20)
    for seed in range(60):
        random = np.random.default_rng(seed)
        sides = []
        for _ in range(2):
            # Neither side is better, but each is good at some intents.
            wrong = random.uniform(size=len(sources)) < random.uniform(0, 0.5, 12)[sources]
            labels = [np.where(sources % 3 == part, -1, sources) for part in (0, 1, 2) * 2]
            answers = [Answers(each, sources, np.where((each < 0) != wrong, 1, -1)) for each in labels]
            sides.append([FreshAnswers(each, sources, 12) for each in answers])
        first, second = (scorer([fold.answers for fold in side]) for side in sides)
        covered.append(abs(first - second) < _margin(scorer, *sides) < 25)
    assert np.mean(covered) > 0.88


def test_a_settings_effect_is_between_its_best_and_its_worst_value():
    tried = [{"a": a, "b": b, "c": 1} for a in "xy" for b in range(9)]
    assert effects(tried, [5 * (each["a"] == "y") + each["b"] for each in tried]) == {"a": 5, "b": 6}


def test_a_poor_method_is_not_blamed_on_the_settings_that_it_was_tried_with():
    trials = [trial(0, [80] * 4, words=0), trial(1, [79] * 2, words=1), trial(2, [60] * 2, "msp", words=2)]
    assert effects_in_search(trials, trials[0]) == {"method": 20, "words": 1}
