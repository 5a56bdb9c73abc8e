"""One contract for all detectors, and each against a plain version of its rule."""

import math
import tracemalloc
from contextlib import nullcontext

import numpy as np
import pytest
from scipy.stats import weibull_min
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import LocalOutlierFactor

from search_spaces.loader import load
from search_spaces.space import RecipeContext
from tests.support import blobs
from trainers.boundary import fit_boundaries, fit_boundary
from trainers.common.memoize import memoizing
from trainers.detectors import kernel
from trainers.features import UNKNOWN, Features
from trainers.settings import DETECTOR_SETTINGS, BoundarySettings
from trainers.settings.methods import DETECTORS, Method

NO_DEV = blobs([1, 1, 1]).select(np.arange(0))


def fitted(name, train, dev=NO_DEV, **settings):
    return fit_boundary(Method("ce", name), BoundarySettings(**settings), train, dev, seed=0)


def of(rows, labels=None):
    """The same numbers as vectors and as logits."""
    rows = np.array(rows, np.float32)
    return Features(rows, rows, np.array(labels or [UNKNOWN] * len(rows)))


@pytest.mark.parametrize("name", DETECTORS)
class TestContract:
    def test_it_names_centres_and_rejects_what_is_far(self, name):
        vectors = np.eye(8, dtype=np.float32)[[0, 1, 2, 7]]
        logits = np.float32([*(10 * np.eye(3) - 5), [-0.5] * 3])
        probes = Features(vectors, logits, np.full(4, UNKNOWN))
        verdict = fitted(name, blobs([40, 30, 50])).judge(probes)
        assert verdict.distances.shape == (4, 3)
        assert verdict.predicted.tolist() == [0, 1, 2, UNKNOWN]

    @pytest.mark.parametrize("sizes", [[1, 1, 1], [1, 2, 30], [3, 3, 3]])
    def test_tiny_classes_get_finite_answers(self, name, sizes):
        train = blobs(sizes, spread=0.05)
        verdict = fitted(name, train, prior_rows=2, keep=0.9).judge(train)
        assert np.isfinite(verdict.score).all()
        assert (verdict.nearest == train.labels).all()

    def test_keep_accepts_that_share_of_new_rows(self, name):
        boundary = fitted(name, blobs([60] * 3), blobs([400] * 3, seed=1), keep=0.8)
        assert (boundary.judge(blobs([400] * 3, seed=2)).score <= 0).mean() == pytest.approx(0.8, abs=0.04)

    def test_the_state_alone_gives_the_same_answers_row_by_row(self, name):
        boundary, probes = fitted(name, blobs([30] * 3)), blobs([2] * 3, seed=1, spread=0.4)
        fresh, state = type(boundary.detector)(BoundarySettings()), {k: v.copy() for k, v in boundary.state.items()}
        singly = [fresh.judge(state, probes.select([row])).score[0] for row in range(6)]
        assert singly == pytest.approx(boundary.judge(probes).score, abs=1e-4)

    def test_it_reads_only_the_settings_that_it_declares(self, name):
        train, own = blobs([9, 9, 9]), DETECTOR_SETTINGS[name]()
        verdict = fit_boundary(Method("ce", name), own, train, NO_DEV, seed=0).judge(train)
        assert np.array_equal(verdict.score, fitted(name, train).judge(train).score)

    def test_it_judges_no_rows(self, name):
        verdict = fitted(name, blobs([9, 9, 9])).judge(NO_DEV)
        assert (verdict.distances.shape, verdict.predicted.shape) == ((0, 3), (0,))

    def test_it_names_the_settings_that_keep_overrides(self, name):
        train, dev, probes = (blobs([30] * 3, seed, spread) for seed, spread in ((0, 0.3), (1, 0.3), (2, 0.5)))

        def answers(**settings):
            return fitted(name, train, dev, **settings).judge(probes).predicted.tolist()

        own = DETECTOR_SETTINGS[name]
        for key in own.replaced_by_keep:
            changed = {key: 1.8 * own.model_fields[key].default}
            assert answers(keep=0.8, **changed) == answers(keep=0.8)
            assert answers(**changed) != answers()
            assert key in own(keep=0.8).unused()
            assert key not in own().unused()

    def test_memoizing_changes_no_answer(self, name):
        trains, probes, answers = [blobs([30] * 3, seed) for seed in (0, 1)], blobs([9] * 3, seed=2), []
        grid = [{"eta": k / 5, "neighbours": k, "tail": k + 5, "lof_neighbours": k, "revised": k} for k in (1, 3, 1)]
        grid += [{"sharpness": 2}, {"ridge": 1}, {"nearness": 0}]
        for context in (nullcontext, memoizing):
            with context():
                answers.append([fitted(name, train, **s).judge(probes).score for train in trains for s in grid])
        assert np.array_equal(*answers)


@pytest.mark.parametrize("name", DETECTORS)
def test_candidates_that_are_fitted_together_answer_as_each_does_alone(name):
    train, dev, probes = (blobs([30, 9, 2], seed) for seed in range(3))
    grid = [{"eta": k / 5, "prior_rows": k, "unit_centres": k == 1, "keep": 0.5 + k / 10} for k in (0, 1, 3, 3, 2)]
    together = fit_boundaries(Method("ce", name), [BoundarySettings(**each) for each in grid], train, dev, 0)
    alone = [fitted(name, train, dev, **each) for each in grid]
    assert np.array_equal(*([boundary.judge(probes).score for boundary in side] for side in (together, alone)))


def test_of_a_very_large_class_more_neighbours_are_averaged():
    train, probes = blobs([300, 10, 10]), blobs([4] * 3, seed=1)
    distances = np.sort(np.linalg.norm(probes.vectors[:, None] - train.vectors[train.labels == 0], axis=2))
    boundary = fitted("neighbours", train, neighbours=2)
    for rows in (slice(None), slice(3)):
        assert boundary.judge(probes.select(rows)).distances[:, 0] == pytest.approx(
            distances[rows, :20].mean(1), abs=1e-4
        )


def test_msp_by_hand():
    verdict = fitted("msp", blobs([2] * 3)).judge(of(np.log([[0.6, 0.3, 0.1], [0.3, 0.3, 0.4]])))
    assert verdict.predicted.tolist() == [0, UNKNOWN]
    assert verdict.score == pytest.approx([-0.1, 0.1], abs=1e-6)


def test_doc_by_hand():
    def logits(p):
        return np.log(np.array(p) / (1 - np.array(p)))

    # Class 0: σ = √((0.1² + 0.1²) / 2) = 0.1, so 0.7. Class 1: σ = 0.3, so the floor of 0.5.
    boundary = fitted("doc", of(logits([[0.9, 0.1], [0.9, 0.2], [0.1, 0.7]]), [0, 0, 1]))
    assert boundary.state["thresholds"] == pytest.approx([0.7, 0.5], abs=1e-6)
    verdict = boundary.judge(of(logits([[0.75, 0.1], [0.65, 0.45], [0.1, 0.55]])))
    assert verdict.predicted.tolist() == [0, UNKNOWN, 1]


def test_openmax_equals_a_plain_loop():
    train, probes = blobs([12] * 3, spread=0.35), blobs([10] * 3, seed=1, spread=0.5)
    means, tails = [], []
    for label in range(3):
        own = [v for v, y in zip(train.logits, train.labels, strict=True) if y == label == v.argmax()]
        means.append(np.mean(own, axis=0))
        tail = np.array(sorted(math.dist(v, means[-1]) for v in own)[-5:])
        shape, _, scale = weibull_min.fit(tail - tail[0] + 1, floc=0)
        tails.append((tail[0] - 1, shape, scale))
    expected, scores = [], []
    for logits in probes.logits:
        revised = [*map(float, logits), 0.0]
        for rank, label in enumerate(np.argsort(-logits)[:2]):
            start, shape, scale = tails[label]
            outlying = 1 - math.exp(-((max(math.dist(logits, means[label]) - start, 0) / scale) ** shape))
            taken = logits[label] * outlying * (2 - rank) / 2
            revised[label] -= taken
            revised[3] += taken
        p = np.exp(revised) / np.exp(revised).sum()
        expected.append(UNKNOWN if p.argmax() == 3 or p.max() < 0.5 else p.argmax())
        scores.append(max(p[3], 0.5) - p[:3].max())
    verdict = fitted("openmax", train, tail=5, revised=2).judge(probes)
    assert set(expected) == {UNKNOWN, 0, 1, 2}
    assert verdict.predicted.tolist() == expected
    assert verdict.score == pytest.approx(scores, abs=1e-3)


def test_centred_openmax_ignores_the_logits_level():
    plain, probes = blobs([30] * 3), blobs([5] * 3, seed=1, spread=0.4)
    raised = [Features(each.vectors, each.logits + 9, each.labels) for each in (plain, probes)]
    for centred in (True, False):
        scores = [fitted("openmax", t, centred=centred).judge(p).score for t, p in ((plain, probes), raised)]
        assert np.allclose(*scores, atol=1e-3) == centred


@pytest.mark.parametrize("intents", [10, 40, 110])
def test_the_default_recipes_openmax_accepts_known_rows_among_many_similar_intents(intents):
    random, labels = np.random.default_rng(0), np.repeat(np.arange(intents), 100)
    centres = np.repeat(random.normal(size=(intents // 10, 64)), 10, axis=0) + random.normal(size=(intents, 64))

    def drawn():
        vectors = centres[labels] + 0.5 * random.normal(size=(len(labels), 64))
        return Features(vectors, 16 * cosine_similarity(vectors, centres), labels)

    settings = load("default", "recipe").resolve(RecipeContext("banking", 0.5), "openmax").start.boundary
    assert (fitted("openmax", drawn(), **settings.model_dump()).judge(drawn()).predicted == labels).mean() > 0.75


def test_lof_equals_scikit_learn_and_a_case_by_hand():
    train, probes = blobs([40] * 3), blobs([30] * 3, seed=1, spread=0.2)
    outliers = LocalOutlierFactor(20, contamination=0.05, novelty=True).fit(train.vectors).predict(probes.vectors) < 0
    assert 0 < outliers.sum() < 90
    assert ((fitted("lof", train).judge(probes).predicted == UNKNOWN) == outliers).all()
    # Rows 1 apart all have the factor 1. A row 3 beyond the last has the factor 3.
    line = fitted("lof", of([[0, 0], [1, 0], [2, 0]], [0, 0, 1]), lof_neighbours=1)
    assert line.judge(of([[5, 0]])).score == pytest.approx([2])


def test_neighbours_by_hand():
    boundary = fitted("neighbours", of([[0, 0], [1, 0], [2, 0], [9, 0]], [0, 0, 0, 1]), neighbours=2)
    verdict = boundary.judge(of([[3, 0], [6, 0]]))
    assert verdict.distances == pytest.approx(np.array([[1.5, 6], [4.5, 3]]))
    # Left out, the three rows of class 0 reach 1.5, 1 and 1.5.
    assert verdict.score == pytest.approx([0, 1])
    assert boundary.with_examples(of([[6, 0]], [1])).judge(of([[6, 0]])).distances[0, 1] == pytest.approx(1.5)


def test_kernel_equals_scikit_learn_and_a_plain_loop():
    train, probes = blobs([20, 30, 2]), blobs([400] * 3, seed=1, spread=0.4)
    rows, queries = (each.vectors / np.linalg.norm(each.vectors, axis=1)[:, None] for each in (train, probes))
    votes = KernelRidge(alpha=0.2, kernel="rbf", gamma=3 / 2).fit(rows, np.eye(3)[train.labels]).predict(queries)
    near = [[np.mean(sorted(math.dist(q, r) for r in rows[train.labels == c])[:3]) for c in range(3)] for q in queries]
    verdict = fitted("kernel", train, sharpness=3, ridge=0.2, nearness=0.7).judge(probes)
    assert verdict.distances == pytest.approx(1 - votes + 0.7 * np.array(near), abs=1e-4)
    left_out = [
        np.mean(sorted(math.dist(row, r) for r in rows[train.labels == c])[1:4])
        for row, c in zip(rows, train.labels, strict=True)
    ]
    assert verdict.score == pytest.approx(verdict.distances.min(1) - 0.5 - 0.7 * np.quantile(left_out, 0.9), abs=1e-3)
    alone = fitted("kernel", train, sharpness=3, ridge=0.2, nearness=0).judge(probes)
    assert alone.score == pytest.approx(0.5 - votes.max(1), abs=1e-4)


def test_kernel_takes_in_examples_as_if_it_had_been_fitted_on_them():
    first, more, probes = blobs([9] * 3), blobs([4] * 3, seed=1), blobs([5] * 3, seed=2)
    grown, whole = fitted("kernel", first).with_examples(more), fitted("kernel", first.joined(more))
    assert grown.judge(probes).distances == pytest.approx(whole.judge(probes).distances, abs=1e-4)
    assert grown.state["limit"] == fitted("kernel", first).state["limit"]


@pytest.mark.parametrize(("most", "sizes"), [(101, [1, 40, 60]), (90, [1, 40, 49]), (2, [1, 1, 1])])
def test_kernel_thins_only_the_largest_classes(monkeypatch, most, sizes):
    monkeypatch.setattr(kernel, "MOST_ROWS", most)
    for boundary in (
        fitted("kernel", blobs([1, 40, 60])),
        fitted("kernel", blobs([1, 40, 5])).with_examples(blobs([0, 0, 55])),
    ):
        assert np.bincount(boundary.state["labels"]).tolist() == sizes


def test_kernel_fits_thousands_of_copies_at_the_least_ridge():
    train = blobs([1500, 1500], spread=0)
    assert (fitted("kernel", train, ridge=0.01).judge(train).nearest == train.labels).all()


def test_the_two_rules_differ_inside_a_further_ball():
    train = of([[-0.1, 0], [0.1, 0], [3, -2.5], [3, 2.5]], [0, 0, 1, 1])
    assert [fitted("adb", train, rule=rule).judge(of([[1, 0]])).predicted[0] for rule in ("any", "nearest")] == [0, -1]


def test_a_small_intent_gets_the_pooled_radius():
    radii = fitted("adb", blobs([1, 2, 200]), prior_rows=2).state["radii"]
    assert radii[0] == pytest.approx(radii[2], rel=0.02)
    assert radii[1] == pytest.approx((fitted("adb", blobs([1, 2, 200])).state["radii"][1] + 2 * radii[0]) / 3)


def plain_boundary_loss(train, label, radius, eta, expand, shrink):
    distances = np.linalg.norm(train.vectors - train.vectors[train.labels == label].mean(0), axis=1).astype(float)
    own, others = distances[train.labels == label], distances[train.labels != label]
    adjustments = [max(0, d - radius - expand) + max(0, radius + shrink - d) for d in others]
    return np.mean([abs(d - radius) for d in own]) + eta * np.mean(adjustments)


@pytest.mark.parametrize("seed", range(8))
def test_no_radius_has_a_lower_loss_than_the_exact_one(seed):
    random = np.random.default_rng(seed)
    train, settings = blobs(random.integers(2, 12, 3), seed, 0.3), random.uniform(0, [2, 1.2, 0.5])
    radii = fitted("adbes", train, **dict(zip(("eta", "expand", "shrink"), settings, strict=True))).state["radii"]
    for label, radius in enumerate(radii):
        least = min(plain_boundary_loss(train, label, r, *settings) for r in np.linspace(0, 3, 301))
        assert plain_boundary_loss(train, label, radius, *settings) <= least + 1e-5


def test_adb_takes_the_median_and_the_middle_of_a_tie():
    train = blobs([10, 11, 4])
    state = fitted("adb", train).state
    own = [np.linalg.norm(train.vectors[train.labels == c] - state["centres"][c], axis=1) for c in range(3)]
    assert state["radii"] == pytest.approx([np.median(distances) for distances in own], abs=1e-6)


@pytest.mark.parametrize(("name", "eta"), [("adb", 0.0), ("adbes", 0.6)])
def test_descent_reaches_the_exact_loss(name, eta):
    train, losses = blobs([60, 80, 70]), []
    for solver in ("exact", "gradient"):
        radii = fitted(name, train, eta=eta, solver=solver, epochs=150, learning_rate=0.02).state["radii"]
        losses.append(sum(plain_boundary_loss(train, c, radii[c], eta, 0.5, 0.1) for c in range(3)))
    assert losses[0] - 1e-6 <= losses[1] < losses[0] * 1.002


def test_the_descent_starts_with_radii_as_far_apart_as_asked():
    still = {"solver": "gradient", "epochs": 1, "learning_rate": 1e-9}
    radii = [fitted("adbes", blobs([2] * 8), **still | more).state["radii"] for more in ({}, {"start_spread": 0.2})]
    usual, narrow = np.log(np.expm1(radii))
    assert usual.std() > 0.5
    assert narrow == pytest.approx(0.2 * usual, abs=1e-5)


@pytest.mark.parametrize("name", DETECTORS)
def test_memory_grows_with_the_rows_and_not_with_their_square(name, monkeypatch):
    monkeypatch.setattr(kernel, "MOST_ROWS", 1500)
    fitted(name, blobs([20] * 3)).judge(blobs([20] * 3))
    train, test = blobs([12_000] * 3), blobs([3_000] * 3, seed=1)
    tracemalloc.start()
    fitted(name, train, shape_epochs=1).judge(test)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 150e6


@pytest.mark.parametrize("name", DETECTORS)
def test_a_row_alone_is_judged_as_it_is_among_many(name):
    boundary, rows = fitted(name, blobs([1, 2, 30])), blobs([9] * 3, seed=1)
    alone = np.vstack([boundary.judge(rows.select([row])).distances for row in range(len(rows))])
    assert alone == pytest.approx(boundary.judge(rows).distances, abs=1e-4)


def test_a_detector_is_never_handed_the_labels_that_it_is_judged_on(monkeypatch):
    seen, judge = [], Method("ce", "msp").detector_class().judge
    monkeypatch.setattr(
        Method("ce", "msp").detector_class(), "judge", lambda *given: seen.append(given[2].labels) or judge(*given)
    )
    fitted("msp", blobs([5, 5]), blobs([4, 4], 1), keep=0.5).judge(blobs([3, 3], 2))
    assert [labels.tolist() for labels in seen] == [[-1] * 8, [-1] * 6]


def test_unknowns_join_the_kernels_regression_with_no_vote():
    from sklearn.kernel_ridge import KernelRidge

    train, others, probes = blobs([6, 6]), blobs([0, 0, 5], 1), blobs([3, 3, 3], 2)
    boundary = fitted("kernel", train, nearness=0, sharpness=2, ridge=0.1).with_unknowns(others)
    rows, asked = (
        v / np.linalg.norm(v, axis=1, keepdims=True)
        for v in (np.vstack([train.vectors, others.vectors]), probes.vectors)
    )
    # A weight of w stands for a ridge of alpha / w, and exp(2 · (cosine − 1)) is this kernel on unit vectors.
    theirs = KernelRidge(alpha=0.1, kernel="rbf", gamma=1).fit(
        rows, np.vstack([np.eye(2)[train.labels], np.zeros((5, 2))]), sample_weight=[1] * 12 + [1 / 3] * 5
    )
    assert boundary.judge(probes).distances == pytest.approx(1 - theirs.predict(asked), abs=1e-4)
