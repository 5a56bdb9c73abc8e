import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, average_precision_score, f1_score, recall_score, roc_auc_score, roc_curve

from study.reports.statistics import holm, over_seeds, summarise
from study.store.scores import run_scores
from trainers.scores import score, tallies_by_shift, tally


@pytest.mark.parametrize("open_share", [None, 0.75])
@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_scikit_learns(seed, open_share):
    random = np.random.default_rng(seed)
    labels, predicted = random.integers(-1, 4, 200), random.integers(-1, 3, 200)
    weights = np.where(labels < 0, 0.75 / (labels < 0).sum(), 0.25 / (labels >= 0).sum()) if open_share else None
    f1 = 100 * f1_score(labels, predicted, labels=range(-1, 4), average=None, sample_weight=weights)
    accuracy = 100 * accuracy_score(labels, predicted, sample_weight=weights)
    assert score(labels, predicted, 4, open_share) == pytest.approx((accuracy, f1.mean(), f1[0], f1[1:].mean()))


@pytest.mark.parametrize("levels", [5, 10_000], ids=["with ties", "without"])
@pytest.mark.parametrize("seed", range(5))
def test_a_runs_other_scores_equal_scikit_learns(seed, levels):
    random = np.random.default_rng(seed)
    labels, predicted = random.integers(-1, 4, 200 + seed), random.integers(-1, 3, 200 + seed)
    scores, known = random.integers(0, levels, len(labels)) + levels // 3 * (labels < 0), labels >= 0
    accepted, kept, _ = roc_curve(known, -scores, drop_intermediate=False)
    expected = {
        "auroc": roc_auc_score(~known, scores),
        "aupr": average_precision_score(~known, scores),
        "fpr95": accepted[np.argmax(kept >= 0.95)],
        "in_scope_accuracy": accuracy_score(labels[known], predicted[known]),
        "oos_recall": recall_score(~known, predicted < 0),
    }
    ours = run_scores(labels, predicted, scores, 5)
    assert {name: ours[name] / 100 for name in expected} == pytest.approx(expected)
    assert ours["f1_by_class"] == pytest.approx(
        [*100 * f1_score(labels, predicted, labels=range(4), average=None), None]
    )


def test_without_unknown_rows_only_the_in_scope_scores_are_defined():
    ours = run_scores(np.array([0, 1]), np.array([0, -1]), np.array([-1.0, 1.0]), 2)
    assert [ours[name] for name in ("auroc", "aupr", "fpr95", "oos_recall", "in_scope_accuracy")] == [None] * 4 + [50]


def test_a_class_with_no_test_row_is_left_out():
    assert score(np.array([0, 0, 1]), np.array([0, -1, 1]), 3) == pytest.approx((200 / 3, 250 / 3, None, 250 / 3))
    assert score(np.array([], int), np.array([], int), 3) == (None,) * 4


@pytest.mark.parametrize("seed", range(5))
def test_statistics_equal_scipys(seed):
    first, second = np.random.default_rng(seed).normal(80, 2, (2, 2 + 2 * seed))
    ours, theirs = over_seeds(first - second), stats.ttest_rel(first, second)
    assert (ours.p, ours.low, ours.high) == pytest.approx((theirs.pvalue, *theirs.confidence_interval()))
    assert summarise(first).std == pytest.approx(stats.tstd(first))


@pytest.mark.parametrize("differences", [[0, 0], [-3.56] * 10, [2]])
def test_seeds_without_spread_test_nothing(differences):
    assert str(over_seeds(differences)) == f"{differences[0]:+.2f} (untested)"


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize("seed", range(3))
def test_the_tallies_at_many_shifts_are_those_at_each(seed):
    random = np.random.default_rng(seed)
    labels, nearest, scores = random.integers(-1, 4, 90), random.integers(0, 4, 90), random.integers(0, 9, 90)
    shifts = np.array([-1, 0, 2.5, 3, 3, 8, 20])
    each = [tally(labels, np.where(scores > shift, -1, nearest), 4, 0.4) for shift in shifts]
    assert tallies_by_shift(labels, nearest, scores, shifts, 4, 0.4) == pytest.approx(np.array(each))
