"""The stock study that our search is measured against."""

import math

import numpy as np
import pytest

from benchmarks.common import planned_search
from benchmarks.stock.curves import Curve, seconds_to_reach, seconds_to_stay
from benchmarks.stock.plain_clab import PlainClab
from study.fitting.fit import judge_each
from tests.support import TINY


@pytest.mark.slow
@pytest.mark.parametrize("dropout", [False, True])
def test_the_plain_loop_learns_the_same_kind_of_model_as_ours(dropout):
    plan, workbench = planned_search(dataset="demo", space="paper", model=TINY, out="absent")
    (search,) = plan.searches
    (fold,), *_ = search.deal(search.protocols(plan.inputs))
    settings = search.space.at({"encoder.epochs": 6, "encoder.learning_rate": 1.5e-3, "boundary.dropout": dropout})
    plain = PlainClab(TINY).answers(settings, fold)
    ((_, ours),) = judge_each([settings], fold, workbench)
    assert np.corrcoef(plain.scores, ours.score)[0, 1] > 0.8
    assert plain.scores.mean() == pytest.approx(ours.score.mean(), abs=0.1)


def test_the_mean_curve_may_reach_a_score_before_it_stays_there():
    curves = [Curve([(1, 50), (3, 70), (5, 50), (8, 80)], 10), Curve([(2, 60)], 10)]
    assert [seconds_to_reach(curves, f1) for f1 in (55, 65, 71)] == [2, 3, math.inf]
    assert [seconds_to_stay(curves, f1) for f1 in (55, 65, 71)] == [2, 8, math.inf]
