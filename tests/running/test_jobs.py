"""The job that fits and scores runs."""

import pytest

from study.fitting.workbench import Workbench
from study.operations.planning import make_plan
from study.requests import RunRequest
from study.running.jobs import RunsJob
from tests.support import TINY
from trainers.common.hardware import Hardware

pytestmark = pytest.mark.slow


def test_runs_that_share_weights_but_not_words_get_features_of_their_own():
    plans = [
        make_plan(
            RunRequest.of(
                {"dataset": "demo", "model": TINY, "seeds": 1, "set": {"encoder.epochs": 0, "encoder.words": w}}
            )
        )
        for w in (0, 0.5)
    ]
    runs, workbench = [plan.runs[0] for plan in plans], Workbench(plans[0].inputs, Hardware.of("cpu"))
    assert runs[0].encoder_id == runs[1].encoder_id
    together = [result.row["f1_all"] for result in RunsJob(tuple(runs)).steps(workbench)]
    assert together == [next(RunsJob((run,)).steps(workbench)).row["f1_all"] for run in runs]
    assert together[0] != together[1]
