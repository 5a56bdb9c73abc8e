"""An exported model's threshold and confidence, on made-up rows."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge

from study.calibration.confidence_fitting import from_held_out, refitted
from study.calibration.evidence import Evidence
from study.calibration.rules.accuracy import for_accuracy
from study.calibration.rules.false_rejects import for_false_rejects
from study.calibration.rules.precision import for_precision
from study.calibration.traffic import nearly_best_shares, share_to_answer
from study.model.confidence import RANKS, Confidence, gaps_of
from tests.support import blobs
from tests.trainers.test_detectors import fitted
from trainers.detectors import Verdict
from trainers.features import Features
from trainers.settings.methods import DETECTORS

TRUTH = Confidence(bias=0.7, of_score=5, of_gap=12)


def drawn(size, seed, truth=TRUTH):
    """Rows whose right answers follow `truth`."""
    random = np.random.default_rng(seed)
    score, gaps = random.normal(0, 0.5, size), gaps_of(random.uniform(size=(size, 4)))
    return Evidence(score, gaps, (truth.log_chances(score, gaps) + random.gumbel(size=(size, RANKS + 1))).argmax(1))


def accuracy(rows, shift):
    return np.where(rows.score > shift, rows.is_unknown, rows.rank == 0).mean()


def test_confidence_is_a_softmax_over_the_intents_and_out_of_scope():
    score, gaps = np.array([0.2]), gaps_of(np.array([[0.5, 0.1, 0.3]]))
    chances = np.exp(TRUTH.log_chances(score, gaps))[0]
    assert chances[[0, 1, 2, -1]] == pytest.approx(softmax([-0.3, -0.3 - 2.4, -0.3 - 4.8, 0]))
    assert np.exp(TRUTH.after_shift(0.4).log_chances(score - 0.4, gaps))[0] == pytest.approx(chances)


def test_a_fit_finds_the_chances_that_made_the_rows_and_a_few_rows_barely_move_it():
    found = refitted(Confidence(), drawn(5000, 0))
    assert found.model_dump() == pytest.approx(TRUTH.model_dump(), rel=0.15)
    assert refitted(found, drawn(4, 1, Confidence(bias=-3))).of_score == pytest.approx(5, rel=0.5)


def test_a_detectors_single_precision_scores_move_the_fit_too():
    rows = drawn(2000, 0)
    verdict = Verdict(rows.gaps[:, :4].astype(np.float32), rows.score.astype(np.float32))
    evidence = Evidence.of(verdict, np.where(rows.is_unknown, -1, rows.rank))
    assert refitted(Confidence(), evidence).model_dump() == pytest.approx(
        refitted(Confidence(), rows).model_dump(), rel=0.01
    )


def test_without_unknown_rows_the_confidence_is_a_half_at_the_threshold():
    rows = drawn(300, 0)
    guess = from_held_out(Evidence(*(column[~rows.is_unknown] for column in rows)), 0.3)
    assert np.exp(guess.log_chances(np.zeros(1), gaps_of(np.array([[0.0, 9.0]]))))[0, 0] == pytest.approx(0.5)


def test_the_false_reject_rate_holds_on_average_and_its_interval_covers():
    moved = [for_false_rejects(0.1, np.random.default_rng(n).uniform(size=39), "dev") for n in range(200)]
    rates = [1 - each.shift for each in moved]
    assert np.mean(rates) == pytest.approx(0.1, abs=0.012)
    assert "2.9% to 20.9%" in moved[0].note
    assert np.mean([0.029 < rate < 0.209 for rate in rates]) > 0.9


def test_calibrating_finds_the_most_accurate_threshold():
    rows = drawn(80, 0, Confidence(bias=2, of_score=5))
    best = max(accuracy(rows, cut) for cut in rows.score)
    assert accuracy(rows, for_accuracy(rows, "live").shift) == best > accuracy(rows, 0)


def test_a_wanted_precision_holds_on_new_rows_or_is_refused(refused):
    new = drawn(20_000, 999, Confidence(of_score=5, of_gap=60))
    samples = (drawn(200, seed, Confidence(of_score=5, of_gap=60)) for seed in range(50))
    shifts = [for_precision(0.8, rows, "live", None, 200).shift for rows in samples]
    assert np.mean([(new.rank == 0)[new.score <= shift].mean() for shift in shifts]) == pytest.approx(0.8, abs=0.02)
    assert "at most, not 0.99" in refused(for_precision, 0.99, drawn(60, 0), "live", None, 60)


def test_traffic_moves_the_threshold_with_messages_that_all_lie_further_out():
    held_out, live = drawn(3000, 0), drawn(3000, 1)
    live = live._replace(score=live.score + 0.6)
    good_shares = nearly_best_shares(held_out, live.is_unknown.mean())
    shift = np.quantile(live.score, share_to_answer(live.score, good_shares))
    # It goes only as far as the nearest threshold that is within a point of the best, less a standard error.
    assert accuracy(live, shift) > max(accuracy(live, cut) for cut in live.score[:200]) - 0.02 > accuracy(live, 0)


def test_traffic_goes_halfway_from_a_threshold_that_is_nearly_right():
    answers_three_fifths = np.linspace(-0.6, 0.4, 1000)
    assert share_to_answer(answers_three_fifths, np.array([0.6, 0.7, 0.8])) == pytest.approx(0.65)


@pytest.mark.parametrize("name", DETECTORS)
def test_marked_rows_add_their_kernel_vote_to_any_detectors_score(name):
    train, rows, marked = blobs([20] * 3), blobs([5] * 3, seed=1), blobs([0, 0, 0, 10], seed=2)
    marked = Features(marked.vectors, marked.logits[:, :3], np.full(10, -1))
    boundary = fitted(name, train, marked_weight=2.0)
    unit = [each.vectors / np.linalg.norm(each.vectors, axis=1, keepdims=True) for each in (train, marked, rows)]
    votes = KernelRidge(0.1, kernel="rbf", gamma=1).fit(np.vstack(unit[:2]), [0] * 60 + [1] * 10).predict(unit[2])
    raised = boundary.with_marked(train, marked).judge(rows).score - boundary.judge(rows).score
    assert raised == pytest.approx(2 * votes, abs=1e-3)
