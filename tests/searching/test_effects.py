"""What mattered, on made-up scores."""

import json

import numpy as np
import pytest
from scipy import stats

from benchmarks.importances import IDLE_CHOICE, IDLE_RANGE, REAL, times_shown
from study.searching.importance.effects import CONFIDENCE, effects
from study.searching.importance.importances import importances
from trainers.settings import Settings


def by_name(tried, scores):
    return {effect.setting: effect for effect in effects(tried, scores)}


def test_two_values_get_the_interval_of_a_t_test_or_a_wider_one():
    scores = np.random.default_rng(0).normal(size=24) + np.repeat([0, 3], 12)
    (effect,) = effects([{"a": value, "fixed": 1} for value in "x" * 12 + "y" * 12], scores)
    low, high = stats.ttest_ind(scores[12:], scores[:12]).confidence_interval(CONFIDENCE)
    assert (effect.points, effect.best, effect.shown) == (pytest.approx((low + high) / 2), "y", True)
    # With equal groups of n, HC3 is the usual variance times n / (n − 1).
    assert effect.high - effect.low == pytest.approx((high - low) * (12 / 11) ** 0.5)


def test_the_interval_covers_the_true_effect_of_a_peak_beside_a_setting_that_only_goes_along_with_it():
    covered, blamed = [], []
    for seed in range(100):
        random = np.random.default_rng(seed)
        real = random.uniform(-1, 1, 30)
        follower, truth = real + random.normal(0, 0.4, 30), -6 * (real - 0.4) ** 2
        tried = [{"real": a, "follower": b} for a, b in zip(real.tolist(), follower.tolist(), strict=True)]
        found = by_name(tried, truth + random.normal(size=30))
        covered.append(found["real"].low < np.ptp(truth) < found["real"].high and found["real"].shown)
        blamed.append(found["follower"].shown)
    assert np.mean(covered) >= 0.9
    assert np.mean(blamed) <= 0.05


@pytest.mark.parametrize(
    ("tried", "scores"),
    [
        ([{"a": 0}, {"a": 1}], [0, 50]),
        ([{"a": int(n == 0)} for n in range(20)], [0, *[80, 80.1] * 9, 80]),
        ([{"a": n % 2, "twin": n % 2} for n in range(20)], [n % 2 * 9 + n / 100 for n in range(20)]),
        ([{"a": n / 7} for n in range(20)], [80.0] * 20),
    ],
    ids=["two trials", "a value that was tried once", "two settings that always go together", "no difference at all"],
)
def test_it_cannot_tell(tried, scores):
    assert not by_name(tried, scores)["a"].shown


def as_stored(proposal, settings):
    return {
        "proposal": json.dumps(proposal),
        "params": settings.model_dump_json(),
        "boundaries": None,
        "revision": None,
    }


def test_many_views_of_two_encoders_do_not_show_that_their_training_mattered():
    random, trials = np.random.default_rng(0), []
    for number in range(24):
        encoder = {"clip": 1.0 + number % 2, "words": number / 50}
        row = {"number": number, "state": "COMPLETE", "rankings": [number % 2 + number + random.normal(0, 0.1)]}
        trials.append(row | as_stored({f"encoder.{k}": v for k, v in encoder.items()}, Settings(encoder=encoder)))
    assert {each.setting: each.shown for each in importances(trials)} == {"encoder.words": True, "encoder.clip": False}


def test_a_poor_method_is_not_blamed_on_the_settings_that_it_was_tried_with():
    random, trials = np.random.default_rng(0), []
    for number in range(24):
        method, clip = ("clab", "msp")[number % 2], round(random.uniform(0.1, 0.4) + 0.2 * (number % 2), 3)
        score = 80 - 20 * (number % 2) + random.normal()
        # The later folds are harder, and only good trials run them.
        rankings = [score, score] if number % 2 else [score, score, score - 9, score - 9]
        proposal, params = {"method": method, "encoder.clip": clip}, Settings(method=method, encoder={"clip": clip})
        row = {"number": number, "state": "PRUNED" if number % 2 else "COMPLETE", "rankings": rankings}
        trials.append(row | as_stored(proposal, params))
    method, clip = importances(trials)
    assert (method.setting, method.best, clip.shown) == ("method", "clab", False)
    assert method.low < 20 < method.high


@pytest.mark.slow
def test_seeded_searches_find_an_effect_of_twice_the_noise_and_no_other():
    shown = times_shown("a choice of two", [40], range(10))[40]
    assert shown[REAL] >= 8
    assert shown[IDLE_RANGE] + shown[IDLE_CHOICE] <= 1
