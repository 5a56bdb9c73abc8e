"""What the intents' names, noisy copies and the way to set the threshold are worth on practice bots.

    python -m benchmarks.bots.recipe frozen|noise|trained MODEL DATASET:SEED...

`frozen` compares a frozen encoder with and without the names, and both ways to set its threshold from one round of
folds. `noise` trains with and without noisy copies. `trained` compares the thresholds of a trained encoder. Each bot
has 400 live rows. Noisy ones get a typo and filler of other words than training uses.

The `auto` space rests on the results below. They are means ± their standard error, in points, with the number of bots
in brackets. A gain is in accuracy at the best threshold. A pair has the blurred threshold first, and then the normal.

                                              all-MiniLM-L6-v2   all-mpnet-base-v2   the multilingual mpnet
    the names' gain, frozen                   +2.6 ± 0.5 (27)    +0.5 ± 0.5 (6)      +0.9 ± 0.6 (6)
    the noise's gain on clean rows             0.0 ± 0.3 (12)    −1.7 ± 1.1 (3)
    the noise's gain on noisy rows            +1.4 ± 0.7 (12)    +1.4 ± 0.8 (3)
    frozen: loss against the best threshold   2.3, 2.3 (27)      1.7, 1.7 (6)        2.9, 2.8 (6)
    frozen: false accepts                     23.6, 19.6         18.8, 15.6          22.2, 17.5
    trained: loss against the best threshold  2.3, 2.2 (12)
    trained: false accepts                    22.0, 18.3

So the normal threshold has about four points fewer false accepts, at the same accuracy. It was chosen on other seeds
than the 27 frozen bots', but the 12 trained bots helped to choose it. It wins back none of the loss against the best
threshold. Nor did a shift by the number of rows, a stricter open share, or a cap on false accepts. Part of that loss is
hindsight, as the best threshold is found on so few live rows.
"""

import random
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import sem

from benchmarks.bots.practice import best_accuracy, named_bot
from benchmarks.bots.typos import with_typo
from benchmarks.common import planned_search
from study.data.dataset import texts_of
from study.data.protocols import RUN_PARTS
from study.fitting.fit import judge_each
from study.searching.scoring.scorer import FoldAnswers, MeanScorer, joined
from study.searching.scoring.shifts import best_shift, blur_of, normal_shift
from trainers.settings import Settings

_LIVE_ROWS = 400
_OPEN_SHARE = 0.3
_BEFORE = ("", "", "dear team", "i need to know", "pardon", "this is Robert,")
_AFTER = ("", "", "today", "cheers", "kindly advise", "ref 88213")
_TRAINED = {
    "method": "kccl+kernel",
    "encoder.trained_layers": "all",
    "encoder.batch_size": 32,
    "encoder.epochs": 10,
    "encoder.steps": 40,
    "encoder.words": 0.1,
    "encoder.characters": 0.1,
}


class Bot:
    """This is a practice bot, with the workbench that fits its models."""

    def __init__(self, folder: Path, model: str) -> None:
        self.plan, self.workbench = planned_search(dataset=folder, space="frozen", model=model, out=folder / "unused")
        (self.search,) = self.plan.searches
        (self.protocol,) = self.search.protocols(self.plan.inputs)
        self.live = self.protocol.scored(_OPEN_SHARE)
        rate = 5e-5 if "mpnet" in model else 8e-5 if "multilingual" in model else 1.2e-4
        self.trained = _TRAINED | {"encoder.learning_rate": rate}

    def settings(self, changes: dict[str, Any]) -> Settings:
        """Return the start of the space `frozen` with these changes."""
        settings = self.search.space.branches[0].at(changes)
        self.plan.inputs.add(settings, ())
        return settings

    def at_best_threshold(self, changes: dict[str, Any], is_noisy: bool = False) -> float:
        """Return the accuracy on the live rows at the threshold that is best in hindsight."""
        ((model, verdict),) = judge_each([self.settings(changes)], self.live, self.workbench)
        if is_noisy:
            draw = random.Random(0)
            verdict = model.boundary.judge(
                model.features([_noisy(text, draw) for text in texts_of(self.live.held_out)])
            )
        return best_accuracy(verdict, self.live.labels)

    def by_threshold(self, changes: dict[str, Any]) -> dict[str, float]:
        """Return the live rows' accuracy and false accepts with each way to set the threshold."""
        answers = []
        for fold in (self.live, *self.protocol.folds(RUN_PARTS, 1, "confirmation")):
            ((_, verdict),) = judge_each([self.settings(changes)], fold, self.workbench)
            answers.append(FoldAnswers(fold.labels, verdict.nearest, verdict.score))
        live, *folds = answers
        rows = joined(folds)
        known = rows.scores[rows.labels >= 0]
        low, high = np.quantile(known, [0.4, 0.99], method="weibull")
        scorer = MeanScorer.of("accuracy", [_OPEN_SHARE], [len(self.live.known)])
        blurred = live.predicted(best_shift(scorer, folds, low, high, blur_of(known)))
        normal = live.predicted(normal_shift(folds, _OPEN_SHARE, low, high))
        scores = {}
        for name, predicted in (("blurred", blurred), ("normal", normal)):
            scores[f"{name}, under the best"] = self.at_best_threshold(changes) - 100 * np.mean(
                predicted == live.labels
            )
            scores[f"{name}, false accepts"] = 100 * np.mean(predicted[live.labels < 0] >= 0)
        return scores


def _noisy(text: str, draw: random.Random) -> str:
    """Give half of the texts a typo, and most of them filler."""
    if draw.random() < 0.5:
        with suppress(IndexError):
            text = with_typo(text, draw)
    return f"{draw.choice(_BEFORE)} {text} {draw.choice(_AFTER)}".strip()


def measured(kind: str, bot: Bot) -> dict[str, float]:
    """Return one bot's figures, in points."""
    with_noise = bot.trained | {"encoder.noise": 0.67}
    if kind == "frozen":
        gain = bot.at_best_threshold({}) - bot.at_best_threshold({"encoder.names": False})
        return {"the names' gain": gain, **bot.by_threshold({})}
    if kind == "trained":
        return bot.by_threshold(with_noise)
    return {
        "training's gain": bot.at_best_threshold(bot.trained) - bot.at_best_threshold({}),
        "the noise's gain on clean rows": bot.at_best_threshold(with_noise) - bot.at_best_threshold(bot.trained),
        "on noisy rows": bot.at_best_threshold(with_noise, True) - bot.at_best_threshold(bot.trained, True),
    }


def main(kind: str, model: str, *bots: str) -> None:
    figures = defaultdict(list)
    for name in bots:
        with tempfile.TemporaryDirectory() as scratch:
            for figure, value in measured(kind, Bot(named_bot(name, Path(scratch), _LIVE_ROWS), model)).items():
                figures[figure].append(value)
    for figure, values in figures.items():
        print(f"{figure}: {np.mean(values):.2f} ± {sem(values):.2f};", *(f"{value:.1f}" for value in values))


if __name__ == "__main__":
    main(*sys.argv[1:])
