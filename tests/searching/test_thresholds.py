"""The threshold that a search sets for detectors whose scores crowd at the ends of their range."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from study.operations.planning import make_plan
from study.requests import SearchRequest
from study.searching.scoring.scorer import JudgedCandidates
from study.searching.scoring.trial_scores import TrialScores
from tests.support import TINY

WARPS = {
    "even": lambda scores: scores,
    "crowded at the low end": lambda scores: np.exp(5 * scores),
    "crowded at the high end": lambda scores: -np.exp(-5 * scores),
    "crowded at both ends": lambda scores: expit(12 * (scores + 0.1)),
}


@pytest.mark.parametrize("warp", WARPS)
@pytest.mark.parametrize("known_ratio", [0.75, 1.0])
@pytest.mark.parametrize("method", ["msp", "doc", "openmax", "deepunk"])
def test_a_threshold_is_near_the_best_one_on_any_scale_of_scores(bot_file, method, known_ratio, warp):
    options = {"dataset": bot_file, "model": TINY, "out": "absent", "method": method, "known_ratio": known_ratio}
    plan = make_plan(SearchRequest.of(options | {"space": "default", "metric": "f1", "open_share": 0.5}))
    (search,) = plan.searches
    (protocol,) = search.protocols(plan.inputs)
    intents = len(protocol.split.intents)

    nearest = np.arange(1200) % intents
    labels = np.where(np.arange(1200) < 600, nearest, -1)
    scores = WARPS[warp](np.random.default_rng(0).normal(size=1200) + 2 * (labels == -1))
    trial = TrialScores(search, {}, [protocol])
    for_each_candidate = np.tile(scores, (len(trial.candidates), 1))
    places = np.append(np.arange(intents), -1)
    standing = trial.add([JudgedCandidates(labels, places, nearest[None], for_each_candidate)])

    def f1_keeping(share):
        threshold = np.quantile(scores[labels != -1], share)
        return 100 * f1_score(labels, np.where(scores <= threshold, nearest, -1), average="macro")

    best = max(map(f1_keeping, np.linspace(0.6, 0.99, 20)))
    assert f1_keeping(standing.boundary["boundary.keep"]) > best - 1
    assert standing.value == pytest.approx(best, abs=1)
