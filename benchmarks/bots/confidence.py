"""Ways to refit `confidence` on 200 labelled messages, and how much of their error is the noise of few scored rows.

    python -m benchmarks.bots.confidence DATASET,... SEED,...

Each pair of dataset and seed is a practice bot, so no one's test rows are used.

With `banking,oos,stackoverflow 0,1,2`, our refit left a calibration error of 3.7 points, Platt scaling 3.8 and isotonic
regression 4.5. Much of that is noise: a perfect confidence showed 2.5 on 800 scored messages, and 4.7 on 200.
"""

import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from benchmarks.bots.practice import practice_search
from benchmarks.common import search_here
from study.analysis.evaluation import calibration_error
from study.calibration.confidence_fitting import from_held_out, refitted
from study.calibration.evidence import Evidence
from study.calibration.validator import Validator
from study.fitting.fit import judge_each
from study.model.confidence import Confidence
from study.searching.standings import settings_of
from study.store.reader import Study

_DRAWS, _LABELLED, _FEW = 8, 200, 200


def _exported(dataset: str, seed: int, scratch: Path) -> tuple[Confidence, Evidence]:
    """The confidence that export would fit, and the live rows."""
    plan, workbench = practice_search(dataset, seed, scratch, trials=1)
    search_here(plan, workbench)
    (search,), (winner,) = plan.searches, Study(plan.folder).records("winners")
    settings, protocol = (
        settings_of(winner),
        search.protocol(plan.inputs.datasets[search.dataset]),
    )
    held_out = Validator(settings, protocol, workbench).with_intents_hidden(2)
    prior = from_held_out(held_out.evidence, search.open_share)
    ((_, verdict),) = judge_each([settings], live := protocol.scored(search.open_share), workbench)
    return prior, Evidence.of(verdict, live.labels)


def _of_a_draw(prior: Confidence, live: Evidence, seed: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each way's confidences on the other rows, and whether those are right."""
    random = np.random.RandomState(seed)
    drawn, rest = np.split(random.permutation(len(live.rank)), [_LABELLED])
    before, ours = (
        np.exp(each.log_chances(live.score, live.gaps)[:, 0])
        for each in (prior, refitted(prior, Evidence(*(column[drawn] for column in live))))
    )
    right, odds = live.rank == 0, logit(before.clip(1e-4, 1 - 1e-4))[:, None]
    ways = {
        "no refit": before[rest],
        "our refit": ours[rest],
        "Platt scaling": LogisticRegression().fit(odds[drawn], right[drawn]).predict_proba(odds[rest])[:, 1],
        "isotonic": IsotonicRegression(out_of_bounds="clip").fit(ours[drawn], right[drawn]).predict(ours[rest]),
    }
    perfect = ours[rest], random.uniform(size=len(rest)) < ours[rest]
    return {name: (chances, right[rest]) for name, chances in ways.items()} | {"noise alone": perfect}


def main(datasets: str, seeds: str) -> None:
    errors = defaultdict(list)
    for dataset, seed in product(datasets.split(","), map(int, seeds.split(","))):
        with tempfile.TemporaryDirectory() as scratch:
            prior, live = _exported(dataset, seed, Path(scratch))
        for draw in range(_DRAWS):
            for name, (chances, right) in _of_a_draw(prior, live, draw).items():
                errors[name].append([calibration_error(chances[:rows], right[:rows]) for rows in (None, _FEW)])
    for name, found in errors.items():
        print("{}: {:.1f} on 800 scored rows, {:.1f} on 200".format(name, *np.mean(found, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
