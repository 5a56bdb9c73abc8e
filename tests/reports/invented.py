"""Studies with made-up scores, for the tests of how reports count and lay out."""

import json
from itertools import product

import numpy as np

from study.store.writer import open_for_writing
from study.tables import PAPERS_SCORES, TABLES


def tuned_runs(method, scores, search_seed=0, tuned_on="held-out", dataset="banking", known_ratio=0.25, **columns):
    """Return the runs of one search's winner, with `scores` by seed."""
    ending = f"-search{search_seed}" * bool(search_seed) + "-trial1" + "-open-dev" * (tuned_on == "open-dev")
    search_id = f"{method}{dataset}{known_ratio}{search_seed}-0"
    group_id = search_id + tuned_on
    shared = {"dataset": dataset, "known_ratio": known_ratio, "labeled_ratio": 1.0, "variant": "", "own_data": False}
    shared |= {"method": method, "model": "bert-base-uncased", "recipe": f"paper{ending}", "group_id": group_id}
    shared |= {"search_id": search_id, "search_seed": search_seed, "tuned_on": tuned_on}
    runs = []
    for seed, score in enumerate(scores):
        run = {"run_id": f"{group_id}{seed}", "seed": seed, "known_classes": ["a", f"b{seed}"]}
        run |= dict.fromkeys(PAPERS_SCORES, float(score)) | {"f1_by_class": [float(score), 0.0]}
        runs.append(shared | run | columns)
    return runs


def trials_of(method, scores, seconds, sampler="tpe", search_seed=0, pruner="race", cores=1):
    """Return one search's trials. A score is a complete trial's, a list is a pruned one's folds, and None failed."""
    shared = {"search_id": f"{method}{sampler}{pruner}{search_seed}-0", "dataset": "banking", "known_ratio": 0.25}
    shared |= {"method": method, "space": "paper", "seed": 0, "metric": "f1", "open_share": 0.75, "cores": cores}
    shared |= {"sampler": sampler, "pruner": pruner, "search_seed": search_seed}
    trials = []
    for number, (score, time) in enumerate(zip(scores, seconds, strict=True)):
        state = "FAIL" if score is None else "PRUNED" if isinstance(score, list) else "COMPLETE"
        folds = {"FAIL": [], "PRUNED": score, "COMPLETE": [score] * 3}[state]
        trial = {"number": number, "state": state, "seconds": time, "running_values": folds}
        # The ranking is another score than the metric.
        trial |= {"rankings": [fold / 2 for fold in folds], "value": folds[-1] if folds else None}
        trial |= {"proposal": json.dumps({"encoder.epochs": number + 1}), "reason": None if folds else "on purpose"}
        trials.append(shared | trial | {"params": json.dumps({"method": method, "encoder": {"epochs": number + 1}})})
    return trials


def study_of(folder, runs=(), searches=None, **tables):
    """Write a study with these runs, these entries of searches, and the rows of any further tables."""
    with open_for_writing(folder) as store:
        for name, rows in ({"runs": runs} | tables).items():
            if rows:
                store.write(name, "merged", list(rows))
        store.manifest["searches"] |= searches or {}
        store.save_manifest()
    return folder


def whole_main_table(folder, protocols=("held-out",), search_seeds=1):
    """Write a study with every cell of the main table. The baselines' spreads have two digits, as they may."""
    table, random = TABLES["main"], np.random.default_rng(0)
    runs = []
    cells = product(enumerate(table.lines), table.datasets, table.known_ratios, protocols, range(search_seeds))
    for (rank, line), dataset, ratio, tuned_on, search_seed in cells:
        scores = random.normal(50 + 7 * rank, 2 if rank else 14, 10)
        runs += tuned_runs(line.method, scores, search_seed, tuned_on, dataset, ratio)
    return study_of(folder, runs)
