"""From rows in memory to a model with a threshold, with no search and no study."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import torch

from search_spaces.loader import load
from study.calibration import confidence_fitting, thresholds
from study.calibration.evidence import Validator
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
from study.text import warn
from trainers.common.hardware import Hardware
from trainers.common.threads import using_threads
from trainers.settings import Settings
from trainers.training.configuration import check_configuration

# With under four intents, none can be hidden to stand for unknown texts.
_FALSE_REJECTS = 0.1


def fitted_model(
    dataset: Dataset,
    recipe: str | None,
    changes: Mapping[str, Any],
    open_share: float,
    seed: int,
    threads: int,
    allow_import: Collection[str],
) -> Model:
    """Without a recipe, it is the start of the space `frozen`."""
    dataset = without_identifiers(dataset, is_added_or_out_of_scope)
    inputs, space = (
        Inputs(datasets={dataset.name: dataset}),
        load(recipe, "recipe") if recipe else load("frozen", "space"),
    )
    space = space.changed(dict(changes))
    settings = space.resolve(with_language(inputs, allow_import, space, context_of(dataset, 1.0), None)).start
    if settings.encoder.deepspeed:
        check_configuration(settings.encoder.deepspeed)
    inputs.add(settings, allow_import)
    for warning in inputs.warnings:
        warn(warning)
    protocol = protocol_of(dataset, Place(dataset.name, 1.0), seed, settings)
    with using_threads(threads), torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        workbench = Workbench(inputs, Hardware.detect())
        model = fit(settings, protocol.split, seed, workbench)
        model = model.with_rows(protocol.spare) if protocol.spare else model
        validator = Validator(settings, protocol, workbench, takes_spare=True)
        held_out = validator.with_intents_hidden(1 if settings.encoder.epochs else REPEATS).evidence
    model = replace(model, confidence=confidence_fitting.from_held_out(held_out, open_share), threads=threads)
    if _sets_its_threshold(settings):
        return model
    if held_out.is_mixed:
        at_share = confidence_fitting.refitted(model.confidence, held_out, open_share)
        return model.shifted(at_share.bias / at_share.of_score)
    if len(held_out.score) >= 1 / _FALSE_REJECTS:
        return model.shifted(thresholds.for_false_rejects(_FALSE_REJECTS, held_out.score, "the held-out rows").shift)
    return model


def _sets_its_threshold(settings: Settings) -> bool:
    return bool(settings.boundary.shift) or (settings.boundary.keep is not None and not settings.encoder.all_rows)
