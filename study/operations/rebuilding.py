"""Finding again what a stored run was made from. A study stores no weights, so `export` fits the model anew."""

from collections.abc import Iterator
from pathlib import Path

import torch

from study.data.dataset import texts_of
from study.data.loading import load_dataset
from study.data.protocols import Protocol
from study.fitting.inputs import Inputs
from study.model.model import Model
from study.requests import ExportRequest
from study.store.reader import Record, Study
from study.store.upgrade import readings_of
from trainers.common.hardware import Hardware
from trainers.errors import BadInput
from trainers.scores import score
from trainers.settings import Settings
from trainers.settings.methods import CELLS
from trainers.views.spelling import with_emoji_named


def settings_and_inputs(study: Study, run: Record, request: ExportRequest) -> tuple[Settings, Inputs]:
    """Return a run's settings, with its rows and its encoders' files. Refuse any that have changed since."""
    if run["own_data"]:
        dataset = study.stored_dataset(run["dataset"], run["data_digest"])
    else:
        dataset = load_dataset(run["dataset"], request.data_dir)
    if dataset.digest != run["data_digest"]:
        raise BadInput(f"The rows of '{dataset.name}' are not those that the study ran on. Run a new study.")

    settings = Settings.model_validate_json(run["settings"])
    settings = settings.model_copy(update={"model": request.model or settings.model})
    inputs = Inputs(datasets={dataset.name: dataset})
    inputs.add(settings, request.allow_import)
    for name in settings.models:
        is_main = name == settings.model
        digests = {run["model_digest"]} if is_main else study.digests_of("model", name)
        matching = [files for files in readings_of(inputs.models[name]) if files.digest in digests]
        if not matching:
            fix = "Give --model their folder" if is_main else "Put those back"
            raise BadInput(f"The files of '{name}' are not those that the study used. {fix}.")
        inputs.models[name] = matching[0]

    if all(with_emoji_named(row.text) == row.text for _, rows in dataset.splits() for row in rows):
        # Reading emoji changes nothing that the run computed, and live messages may have them.
        settings = settings.model_copy(update={"encoder": settings.encoder.model_copy(update={"emoji": True})})
    return settings, inputs


def hardware_of(run: Record) -> Hardware:
    """Return the run's device and precision, as far as this machine has them."""
    device = run["device"] if torch.cuda.is_available() else "cpu"
    return Hardware.of(device).at_most(run["precision"])


def difference_warnings(model: Model, protocol: Protocol, run: Record) -> list[str]:
    """Warn if the model scores otherwise than the run did. Other hardware or fewer ranks train other weights."""
    if protocol.is_cross_validated:
        return []
    test = protocol.scored(model.settings.boundary.open_share)
    features = model.featurizer.stored_features(texts_of(test.held_out))
    f1 = score(test.labels, model.boundary.judge(features).predicted, len(model.intents)).f1_all
    if f1 == run["f1_all"]:
        return []
    return [f"Trained again on this machine, it has a test F1 of {f1:.2f}; the run had {run['f1_all']:.2f}."]


def code_warnings(study: Study, inputs: Inputs, settings: Settings, is_onnx: bool) -> Iterator[str]:
    """Warn of code that the model needs wherever it is used, and of code that has changed since the study ran."""
    module, is_imported, class_name = settings.parts.detector.partition(":")
    if is_imported and module == CELLS:
        yield f"It loads only in Python, where the class {class_name} has been defined."
    elif is_imported:
        yield f"It needs your module '{module}' at hand, and --allow-import {module}, wherever it is used."
    for name, files in inputs.models.items():
        if files.remote_code and not is_onnx:
            yield f"It runs the code of '{name}', and needs --allow-import {Path(name).name} wherever it is used."
    for name, digest in inputs.modules.items():
        if digest not in study.digests_of("module", name):
            yield f"The module '{name}' has changed since the study ran, so its scores may not hold for this model."
