"""The estimator's `fit`: from rows in memory to a model with a threshold, with no search and no study."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import torch

from search_spaces.loader import load
from study.calibration.finalize import finalize
from study.calibration.goal import Goal
from study.calibration.validator import Validator
from study.data.dataset import Dataset
from study.data.place import Place
from study.data.privacy import is_added_or_out_of_scope, without_identifiers
from study.data.protocols import protocol_of
from study.fitting.fit import fit
from study.fitting.inputs import Inputs
from study.fitting.workbench import Workbench
from study.model.model import Model
from study.plan.resolving import context_of, with_language
from study.searching.definition.search import REPEATS
from study.text import Remarks, say
from trainers.common.hardware import Hardware
from trainers.common.threads import using_threads
from trainers.settings import Settings
from trainers.training.configuration import check_configuration


def fitted_model(
    dataset: Dataset,
    recipe: str | None,
    changes: Mapping[str, Any],
    open_share: float,
    seed: int,
    threads: int,
    allow_import: Collection[str],
) -> Model:
    """Fit and finalize a model with a recipe and changes to it. The default recipe is the space `frozen`'s start."""
    dataset = without_identifiers(dataset, is_added_or_out_of_scope)
    inputs = Inputs(datasets={dataset.name: dataset})
    space = load(recipe, "recipe") if recipe else load("frozen", "space")
    space = space.changed(dict(changes))
    context = with_language(inputs, allow_import, space, context_of(dataset, 1.0), None)
    settings = space.resolve(context).start
    if settings.encoder.deepspeed:
        check_configuration(settings.encoder.deepspeed)
    inputs.add(settings, allow_import)
    Remarks(warnings=inputs.warnings).log()

    protocol = protocol_of(dataset, Place(dataset.name, 1.0), seed, settings)
    goal = Goal(
        open_share=open_share,
        lacks_threshold=not _sets_its_threshold(settings),
        repeats=1 if settings.encoder.epochs else REPEATS,
    )
    remarks = Remarks()
    with using_threads(threads), torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        workbench = Workbench(inputs, Hardware.detect())
        model = fit(settings, protocol.split, seed, workbench)
        model = finalize(model, goal, Validator(settings, protocol, workbench, takes_spare=True, tell=say), remarks)
    remarks.log()
    return replace(model, threads=threads)


def _sets_its_threshold(settings: Settings) -> bool:
    """Say whether a recipe puts the threshold somewhere by itself."""
    keeps_a_share_of_dev_rows = settings.boundary.keep is not None and not settings.encoder.all_rows
    return bool(settings.boundary.shift) or keeps_a_share_of_dev_rows
