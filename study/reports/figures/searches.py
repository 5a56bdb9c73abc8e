"""How the longest search went."""

import json

import numpy as np
import optuna
from matplotlib.figure import Figure
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from study.reports.cells import place_name
from study.store.reader import Record
from study.text import printable

_FEWEST_FOR_IMPORTANCES = 4


def _which(trials: list[Record]) -> str:
    first = trials[0]
    return f"{first['method']} in the space {first['space']} on {place_name(first['dataset'], first['known_ratio'])}"


def history(figure: Figure, trials: list[Record]) -> str | None:
    if not (complete := [trial for trial in trials if trial["state"] == "COMPLETE"]):
        return None
    figure.set_size_inches(6, 3.6)
    axes = figure.subplots()
    # Folds differ by several points, so a pruned trial compares only with others' first folds.
    scored = [trial for trial in trials if trial["running_values"]]
    axes.plot(
        [t["number"] for t in scored],
        [t["running_values"][0] for t in scored],
        "x",
        color="grey",
        label="first fold",
    )
    numbers, values = [t["number"] for t in complete], [t["value"] for t in complete]
    axes.plot(numbers, values, "o", label="all folds")
    best = np.maximum.accumulate(values)
    axes.step([*numbers, trials[-1]["number"]], [*best, best[-1]], where="post", label="best so far")
    axes.set(xlabel="trial", ylabel=f"validation {trials[0]['metric']} (%)")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower center", ncols=3)
    return f"The search for {_which(trials)}. A trial without a dot was pruned."


def importances(figure: Figure, trials: list[Record]) -> str | None:
    scored = [(json.loads(t["proposal"]), t["running_values"][0]) for t in trials if t["running_values"]]
    if len(scored) < _FEWEST_FOR_IMPORTANCES or len({value for _, value in scored}) < 2:
        return None
    seen = {key: list(dict.fromkeys(proposal[key] for proposal, _ in scored)) for key in scored[0][0]}
    if not (distributions := {key: _spanning(values) for key, values in seen.items() if len(values) > 1}):
        return None
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize")
    for proposal, value in scored:
        params = {key: proposal[key] for key in distributions}
        study.add_trial(optuna.trial.create_trial(params=params, distributions=distributions, value=value))
    shares = optuna.importance.get_param_importances(
        study, evaluator=optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.3)
    )
    figure.set_size_inches(6, 1.2 + 0.3 * len(shares))
    axes = figure.subplots()
    axes.barh(range(len(shares)), list(shares.values()), tick_label=list(map(printable, shares)))
    axes.invert_yaxis()
    axes.set(xlabel="importance (PED-ANOVA)")
    return f"What decided the first fold's score in the search for {_which(trials)}, from {len(scored)} trials."


def _spanning(values: list) -> BaseDistribution:
    if not all(type(value) in (int, float) for value in values):
        return CategoricalDistribution(values)
    return FloatDistribution(min(values), max(values), log=min(values) > 0 and max(values) > 10 * min(values))
