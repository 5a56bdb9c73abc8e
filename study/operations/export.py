"""`study export`: from a study's run to a folder that stands alone."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from cluster.versions import project_version
from study.calibration.finalize import finalize
from study.calibration.goal import GivenMessages, Goal, read_given_messages
from study.calibration.rules.least_confidence import refuse_unknown_intents
from study.calibration.validator import Validator
from study.data.dataset import Dataset
from study.data.place import Place
from study.data.privacy import is_added_or_out_of_scope, redactor_of, without_identifiers
from study.data.protocols import RUN_PARTS, protocol_of
from study.data.readers.columns import Columns
from study.execute.logs import output_redirected
from study.fitting import onnx_export
from study.fitting.fit import fit
from study.fitting.workbench import Workbench
from study.model.folder import installing
from study.model.folder.description import Description
from study.model.folder.layout import CARD, REQUIREMENTS, Files
from study.model.folder.packing import packed
from study.model.model import Model
from study.operations.choosing import CHOOSERS, choose
from study.operations.provenance import recorded_command
from study.operations.rebuilding import code_warnings, difference_warnings, hardware_of, settings_and_inputs
from study.reports.model_card import Choice, model_card
from study.requests import ExportRequest
from study.searching.definition.search import REPEATS
from study.searching.standings import is_confirmed
from study.store.reader import Study
from study.store.upgrade import hides_added_rows
from study.text import Remarks, count, duration, say
from trainers.common.threads import using_threads
from trainers.onnx.graphs import graphs_of
from trainers.onnx.size import refuse_too_large
from trainers.settings import Settings
from trainers.views.torch_featurizer import TorchFeaturizer

_ALL_ARE_CUSTOMERS = (
    "This study does not say which rows were added, so the model takes all for customers' messages. "
    "It holds no sentence and no rare word. For a better one, give the study's command again, and then export."
)


class Export(NamedTuple):
    """This is a model that is ready to be written to its folder."""

    model: Model
    description: Description
    files: Files
    title: str
    """This says which run was exported, and where to."""
    remarks: Remarks


def export_model(request: ExportRequest, show_progress: bool = False) -> None:
    """Write a study's model to its folder, and log what the user should know of it."""
    installing.refuse_replacing(request.to)
    export = build(request, show_progress)
    export.remarks.warnings += installing.install(request.to, export.description, export.files)
    say(export.title)
    export.remarks.log()


def build(request: ExportRequest, show_progress: bool = False) -> Export:
    """Fit the chosen run's model again, finalize it, and return it with the files of its folder."""
    study = Study(request.folder)
    remarks = Remarks()
    choice = choose(study, request.seed, request.model_dump(include=set(CHOOSERS)))
    run = choice.run
    settings, inputs = settings_and_inputs(study, run, request)
    if request.onnx:
        refuse_too_large(inputs.models.values(), request.onnx)

    stored = inputs.datasets[run["dataset"]]
    hides_added = run["own_data"] and hides_added_rows(study.copy_of_rows(stored.digest), study.manifest["commands"])
    dataset = without_identifiers(stored, (lambda _: True) if hides_added else is_added_or_out_of_scope)
    inputs.datasets[dataset.name] = dataset
    is_as_it_ran = dataset.digest == stored.digest
    protocol = protocol_of(dataset, Place.of(run), run["seed"], settings)

    intents = protocol.split.intents
    redactor = redactor_of(dataset)
    refuse_unknown_intents(request.least_confidence, intents)
    messages = read_given_messages(request, Columns.of(request, intents), intents, redactor, remarks)
    goal = _goal(study, choice, settings, request, messages)

    # With the run's threads and hardware, its encoder is found in the cache, or trained to the same bits.
    with using_threads(run["threads"]), _telling_stages(show_progress) as tell:
        tell(f"Fitting the model to {count(len(protocol.split.train), 'row')}")
        workbench = Workbench(inputs, hardware_of(run))
        model = fit(settings, protocol.split, protocol.seed, workbench)
        # `update` needs the words of any dataset, though only a user's own has customers' rows.
        model = replace(model, featurizer=replace(model.featurizer, vocabulary=redactor.vocabulary))
        in_torch = cast(TorchFeaturizer, model.featurizer)
        if is_as_it_ran:
            remarks.warnings += difference_warnings(model, protocol, run)
        graphs = []
        if request.onnx:
            tell("Writing it as ONNX, and fitting its detector to that")
            graphs = list(graphs_of(in_torch, settings, request.onnx))
            model, agreement = onnx_export.served(model, graphs, protocol)
            remarks.notes.append(agreement)
        # Rows that we held out of the user's file go back in, unless the threshold or the few shots need them out.
        threshold_needs_spare = bool(request.max_false_reject and not request.calibrate)
        takes_spare = not run["shots"] and not threshold_needs_spare
        model = finalize(model, goal, Validator(settings, protocol, workbench, takes_spare, tell), remarks)

    if not protocol.place.has_all_rows:
        remarks.warnings.append(f"It has learnt from only some of the rows: {protocol.place}.")
    remarks.warnings += code_warnings(study, inputs, settings, bool(request.onnx))
    remarks.warnings += inputs.warnings
    if hides_added:
        model = replace(model, featurizer=model.featurizer.knowing([]))
        remarks.warnings.append(_ALL_ARE_CUSTOMERS)
    model = replace(model, out_of_scope_intent=dataset.out_of_scope_intent)

    with_examples = not request.no_examples and not hides_added
    # A run's id is a digest of its rows, so it would confirm a guess at their identifiers.
    run_id = run["run_id"] if is_as_it_ran else ""
    command = recorded_command(study.manifest["commands"], ["study", "export", "STUDY"], request)
    origin = {"study_version": project_version(), "data_digest": dataset.digest, "command": command, "run_id": run_id}
    description, files = packed(model, in_torch, with_examples, graphs, onnx=request.onnx, **origin)
    if graphs:
        files[REQUIREMENTS] = onnx_export.requirements(settings.parts.detector)
    is_scored = _scored_texts(dataset) == _scored_texts(stored)
    files[CARD] = model_card(choice, protocol, description, remarks, with_examples, is_scored)
    title = f"Exported seed {run['seed']} of {run['method']} ({run['recipe']}) to {request.to}."
    return Export(model, description, files, title, remarks)


@contextmanager
def _telling_stages(show_progress: bool) -> Iterator[Callable[[str], None]]:
    """Silence the libraries, and give a function that shows a stage with the time so far."""
    start = time.monotonic()
    with output_redirected(Path(os.devnull)) as terminal:

        def tell(stage: str) -> None:
            if show_progress:
                print(f"[{duration(time.monotonic() - start)}] {stage}", file=terminal, flush=True)

        yield tell


def _scored_texts(dataset: Dataset) -> list[str]:
    """Return the texts whose change makes the study's scores those of another model."""
    return sorted(row.text for _, rows in dataset.splits() for row in rows if row.label or row.added)


def _goal(
    study: Study, choice: Choice, settings: Settings, request: ExportRequest, messages: GivenMessages | None
) -> Goal:
    """Gather what the user wants of the threshold, from the export's options and from the study's."""
    run = choice.run
    winner = choice.winner or {}
    entry = study.manifest["searches"].get(run["search_id"]) or study.manifest["groups"].get(run["group_id"], {})
    set_by_user = entry.get("own", ())
    # Folds that the search has not trained would each cost a training.
    all_folds = REPEATS * RUN_PARTS
    has_all_folds = bool(winner) and is_confirmed(winner) and (winner["fresh_folds"] or all_folds) >= all_folds
    return Goal(
        options=request,
        messages=messages,
        open_share=request.open_share or winner.get("open_share") or settings.boundary.open_share,
        share_is_given=bool(request.open_share) or (bool(winner) and "open_share" in set_by_user),
        threshold_is_given=not winner and not {"boundary.keep", "boundary.shift"}.isdisjoint(set_by_user),
        repeats=REPEATS if has_all_folds or not settings.encoder.epochs else 1,
    )
