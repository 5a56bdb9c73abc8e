"""From a study's run to a folder that stands alone."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

import torch

from study.calibration.evidence import Validator
from study.calibration.finalize import Aim, LiveMessages, calibrated
from study.data.dataset import Dataset, Row, texts_of
from study.data.loading import load_dataset
from study.data.place import Place
from study.data.privacy import Redactor, is_added_or_out_of_scope, redactor_of, without_identifiers
from study.data.protocols import RUN_PARTS, Protocol, protocol_of
from study.data.readers.row_checks import refuse_misspelt_intents
from study.execute.logs import output_redirected
from study.fitting import onnx_export
from study.fitting.fit import fit
from study.fitting.inputs import Inputs
from study.fitting.workbench import Workbench
from study.model.corrections import corrections_among
from study.model.folder import installing
from study.model.folder.description import (
    CARD,
    REQUIREMENTS,
    Description,
    Files,
)
from study.model.folder.packing import packed
from study.model.model import Model
from study.operations.choosing import CHOOSERS, choose
from study.reports.model_card import Choice, model_card
from study.requests import ExportRequest
from study.searching.definition.search import REPEATS
from study.store.reader import Record, Study
from study.store.upgrade import hides_added_rows, readings_of
from study.text import WARNING, count, duration
from trainers.common.hardware import Hardware
from trainers.common.threads import using_threads
from trainers.errors import BadInput
from trainers.onnx.graphs import graphs_of
from trainers.onnx.size import refuse_too_large
from trainers.scores import score
from trainers.settings import Settings
from trainers.settings.methods import CELLS
from trainers.views.spelling import with_emoji_named
from trainers.views.torch_featurizer import TorchFeaturizer


class Built(NamedTuple):
    model: Model
    description: Description
    files: Files
    notes: list[str]


def export_model(request: ExportRequest, show_progress: bool = False) -> list[str]:
    """Returns what the user should be told about the model."""
    installing.refuse_replacing(request.to)
    _, description, files, notes = build(request, show_progress)
    return notes + [WARNING + line for line in installing.install(request.to, description, files)]


def build(request: ExportRequest, show_progress: bool = False) -> Built:
    study, start = Study(request.folder), time.monotonic()
    choice = choose(study, request.seed, request.model_dump(include=set(CHOOSERS)))
    live, run = LiveMessages.of(request, choice.run["known_classes"]), choice.run
    settings, inputs = _as_it_ran(study, run, request)
    if request.onnx:
        refuse_too_large(inputs.models.values(), request.onnx)
    stored = inputs.datasets[run["dataset"]]
    hides_added = run["own_data"] and hides_added_rows(study.copy_of_rows(stored.digest), study.manifest["commands"])
    dataset = without_identifiers(stored, (lambda _: True) if hides_added else is_added_or_out_of_scope)
    inputs.datasets[dataset.name], is_as_it_ran = dataset, dataset.digest == stored.digest
    protocol = protocol_of(dataset, Place.of(run), run["seed"], settings)
    if request.calibrate:
        refuse_misspelt_intents(request.calibrate, live.labelled, protocol.split.intents)
    live, emptied = _without_identifiers(live, redactor_of(dataset))
    # With the run's threads and hardware, its encoder is found in the cache, or trained to the same bits.
    with using_threads(run["threads"]), output_redirected(Path(os.devnull)) as terminal:

        def tell(stage: str) -> None:
            if show_progress:
                print(f"[{duration(time.monotonic() - start)}] {stage}", file=terminal, flush=True)

        tell(f"Fitting the model to {count(len(protocol.split.train), 'row')}")
        workbench = Workbench(inputs, _hardware_of(run))
        model, notes = fit(settings, protocol.split, protocol.seed, workbench), []
        # `update` needs the words of any dataset, though only a user's own has customers' rows.
        model = replace(model, featurizer=replace(model.featurizer, vocabulary=redactor_of(dataset).vocabulary))
        in_torch = cast(TorchFeaturizer, model.featurizer)
        remarks = _if_rebuilt_differently(model, protocol, run) if is_as_it_ran else []
        graphs = []
        if request.onnx:
            tell("Writing it as ONNX, and fitting its detector to that")
            graphs = list(graphs_of(in_torch, settings, request.onnx))
            model, agreement = onnx_export.served(model, graphs, protocol)
            notes.append(agreement)
        # Rows that we held out of the user's file go back in, unless the threshold or the few shots need them out.
        takes_spare = not run["shots"] and not (request.max_false_reject and not request.calibrate)
        if takes_spare and protocol.spare:
            before, model = model, model.with_rows(protocol.spare)
            if model.boundary.state is not before.boundary.state:
                given = len(model.examples.rows) - len(before.examples.rows)
                notes.append(f"The detector was also given the {given:,} rows that the study held out.")
        if not protocol.place.has_all_rows:
            notes.append(f"{WARNING}It has learnt from only some of the rows: {protocol.place}.")
        model = replace(model, corrections=corrections_among(model.examples.rows + model.examples.marked))
        validator = Validator(settings, protocol, workbench, takes_spare, tell)
        uncalibrated = model.boundary
        model, accounts = calibrated(model, validator, _aim(study, choice, settings, request), request, live)
    # If the threshold has moved, the last account says how. The others are caveats.
    moved = [] if model.boundary is uncalibrated else [accounts.pop()]
    warnings = [*accounts, *emptied, *_what_it_needs(study, inputs, settings, request), *inputs.warnings, *remarks]
    notes += [*moved, *(WARNING + line for line in warnings)]
    with_examples = not request.no_examples
    if hides_added:
        model, with_examples = replace(model, featurizer=model.featurizer.knowing([])), False
        notes.append(
            f"{WARNING}This study does not say which rows were added, so the model takes all for customers' messages. "
            "It holds no sentence and no rare word. For a better one, give the study's command again, and then export."
        )
    model = replace(model, out_of_scope_intent=protocol.dataset.out_of_scope_intent)
    # A run's id is a digest of its rows, so it would confirm a guess at their identifiers.
    run_id = run["run_id"] if is_as_it_ran else ""
    description, files = packed(model, in_torch, with_examples, graphs, onnx=request.onnx, run_id=run_id)
    files |= {REQUIREMENTS: onnx_export.requirements(settings.parts.detector)} if graphs else {}
    files[CARD] = model_card(choice, protocol, notes, with_examples, _scored_texts(dataset) == _scored_texts(stored))
    title = f"Exported seed {run['seed']} of {run['method']} ({run['recipe']}) to {request.to}."
    return Built(model, description, files, [title, *notes])


def _scored_texts(dataset: Dataset) -> list[str]:
    """Return the texts whose change makes the study's scores those of another model."""
    return sorted(row.text for _, rows in dataset.splits() for row in rows if row.label or row.added)


def _without_identifiers(live: LiveMessages, redactor: Redactor) -> tuple[LiveMessages, list[str]]:
    """Return the messages without their identifiers, as even a threshold ships. Warn if that leaves some empty."""
    # Nothing is learnt from these, and without their rare words they would miss the rate that the user asks for.
    labelled = [left for row in live.labelled if (left := redactor(row, lightly=True))]
    unlabelled = [left.text for text in live.unlabelled if (left := redactor(Row(text, None)))]
    lost = len(live.labelled) + len(live.unlabelled) - len(labelled) - len(unlabelled)
    if lost and not labelled and not unlabelled:
        raise BadInput(f"{live.name} has nothing but numbers, addresses and words that the bot lacks. Check the file.")
    warning = f"Left out: {count(lost, 'message')} of {live.name} with nothing but numbers, addresses and rare words."
    return live._replace(labelled=labelled, unlabelled=unlabelled), [warning] if lost else []


def _as_it_ran(study: Study, run: Record, request: ExportRequest) -> tuple[Settings, Inputs]:
    if run["own_data"]:
        dataset = study.stored_dataset(run["dataset"], run["data_digest"])
    else:
        dataset = load_dataset(run["dataset"], request.data_dir)
    if dataset.digest != run["data_digest"]:
        raise BadInput(f"The rows of '{dataset.name}' are not those that the study ran on. Run a new study.")
    settings = Settings.model_validate_json(run["settings"])
    settings = settings.model_copy(update={"model": request.model or settings.model})
    (inputs := Inputs(datasets={dataset.name: dataset})).add(settings, request.allow_import)
    for name in settings.models:
        digests = {run["model_digest"]} if name == settings.model else study.digests_of("model", name)
        if not (files := next((each for each in readings_of(inputs.models[name]) if each.digest in digests), None)):
            fix = "Give --model their folder" if name == settings.model else "Put those back"
            raise BadInput(f"The files of '{name}' are not those that the study used. {fix}.")
        inputs.models[name] = files
    if all(with_emoji_named(row.text) == row.text for _, rows in dataset.splits() for row in rows):
        # It changes nothing that the run computed, and live messages may have them.
        settings = settings.model_copy(update={"encoder": settings.encoder.model_copy(update={"emoji": True})})
    return settings, inputs


def _aim(study: Study, choice: Choice, settings: Settings, request: ExportRequest) -> Aim:
    found, run = choice.found or {}, choice.run
    entry = study.manifest["searches"].get(run["search_id"]) or study.manifest["groups"].get(run["group_id"], {})
    share = request.open_share or found.get("open_share") or settings.boundary.open_share
    # Folds that the confirmation had no time for would each cost a training.
    confirmed_twice = found and (found.get("fresh_folds") or REPEATS * RUN_PARTS) >= REPEATS * RUN_PARTS
    return Aim(
        open_share=share,
        share_is_given=bool(request.open_share) or (bool(found) and "open_share" in entry.get("own", ())),
        threshold_is_given=not found and not {"boundary.keep", "boundary.shift"}.isdisjoint(entry.get("own", ())),
        repeats=REPEATS if confirmed_twice or not settings.encoder.epochs else 1,
    )


def _what_it_needs(study: Study, inputs: Inputs, settings: Settings, request: ExportRequest) -> Iterator[str]:
    if settings.parts.detector.startswith(f"{CELLS}:"):
        yield f"It loads only in Python, where the class {settings.parts.detector.split(':')[1]} has been defined."
    elif ":" in settings.parts.detector:
        module = settings.parts.detector.split(":")[0]
        yield f"It needs your module '{module}' at hand, and --allow-import {module}, wherever it is used."
    for name in (name for name, files in inputs.models.items() if files.remote_code and not request.onnx):
        yield f"It runs the code of '{name}', and needs --allow-import {Path(name).name} wherever it is used."
    for name in (name for name, now in inputs.modules.items() if now not in study.digests_of("module", name)):
        yield f"The module '{name}' has changed since the study ran, so the study's scores may not hold for this model."


def _if_rebuilt_differently(model: Model, protocol: Protocol, run: Record) -> list[str]:
    """The study stores no weights, and other hardware or fewer ranks train slightly other ones."""
    if protocol.is_cross_validated:
        return []
    test = protocol.scored(model.settings.boundary.open_share)
    predicted = model.boundary.judge(model.featurizer.stored_features(texts_of(test.held_out))).predicted
    if (f1 := score(test.labels, predicted, len(model.intents)).f1_all) == run["f1_all"]:
        return []
    return [f"Trained again on this machine, it has a test F1 of {f1:.2f}; the run had {run['f1_all']:.2f}."]


def _hardware_of(run: Record) -> Hardware:
    """The run's device and precision, as far as this machine has them."""
    device = run["device"] if torch.cuda.is_available() else "cpu"
    return Hardware.of(device).at_most(run["precision"])
