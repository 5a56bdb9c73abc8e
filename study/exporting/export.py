"""From a study's run to a folder that stands alone."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from study.data import protocol
from study.data.dataset import Dataset, texts_of
from study.data.loading import load_dataset
from study.data.place import Place
from study.data.readers.row_checks import refuse_misspelt_intents
from study.execute.logs import output_redirected
from study.execute.pipeline import Pipeline, TrainedEncoder, TrainingSpec
from study.exporting.calibration import LiveMessages, calibrate
from study.exporting.card import model_card
from study.exporting.choosing import CHOOSERS, Choice, choose
from study.exporting.served import ServedEncoder, compared, requirements
from study.model.confidence import Confidence
from study.model.description import (
    CARD,
    DESCRIPTION,
    EXAMPLES,
    REQUIREMENTS,
    WEIGHTS,
    Description,
    graph_file,
    tokenizer_file,
)
from study.model.folder import save_model
from study.model.model import Examples, Model
from study.model.torch_weights import arrays_of
from study.plan.inputs import MODEL_DIGEST, StudyInputs
from study.requests import ExportRequest
from study.store.reader import Record, Study
from trainers.common.files import write_atomically, writing
from trainers.common.hardware import Hardware
from trainers.common.threads import using_threads
from trainers.errors import BadInput
from trainers.features import UNKNOWN, Features
from trainers.onnx.graphs import graphs_of
from trainers.scores import score
from trainers.settings import Settings
from trainers.views.spelling import with_emoji_named


def export_model(request: ExportRequest) -> tuple[Model, list[str]]:
    """The model, and what the user should be told about it."""
    study = Study(request.folder)
    wanted = request.model_dump(include=set(CHOOSERS))
    choice = choose(study, request.seed, wanted)
    _refuse_overwriting(request.to)
    live = LiveMessages.of(request)
    inputs, training = _gather(study, choice, request)
    if request.calibrate:
        refuse_misspelt_intents(request.calibrate, live.labelled, training.open_set.known)
    # With the run's threads and hardware, its encoder is found in the cache, or trained to the same bits.
    with using_threads(choice.run["threads"]), output_redirected(Path(os.devnull)):
        pipeline = Pipeline(inputs, _hardware_of(choice.run))
        trained, backbones = pipeline.trained(training), pipeline.backbones(training.settings)
        spares_rows = bool(choice.run["shots"] or (request.max_false_reject and not request.calibrate))
        graphs = list(graphs_of(trained.featurizer, training.settings, request.onnx)) if request.onnx else []
        served = ServedEncoder.of(trained, graphs) if graphs else None
        model, notes = _assembled(served or trained, inputs.datasets[training.dataset], spares_rows)
        if not (place := Place.of(choice.run)).has_all_rows:
            notes.append(f"It has learnt from only some of the rows: {place}.")
        if served:
            shift, agreement = compared(trained, served)
            model._boundary = model._boundary.shifted(shift)
            notes.append(agreement)
        notes += calibrate(model, served or trained, choice, request, live)
        if ":" in (detector := training.settings.parts.detector):
            module = detector.split(":")[0]
            notes.append(f"It needs your module '{module}' at hand, and --allow-import {module}, wherever it is used.")
        notes += [
            f"It runs the code of '{name}', and needs --allow-import {Path(name).name} wherever it is used."
            for name, files in inputs.models.items()
            if files.remote_code and not graphs
        ]
        notes += inputs.warnings + _if_code_changed(study, inputs)
        notes += [] if choice.run["cross_validated"] else _if_rebuilt_differently(trained, choice.run)
    with _replacing(request.to) as draft:
        description = Description(
            settings=training.settings.with_models(Path(name).name for name in training.settings.models),
            architectures=[backbone.architecture for backbone in backbones],
            intents=model.intents,
            shift=model._boundary.shift,
            confidence=model._confidence,
            precision=pipeline.hardware.precision,
            onnx=request.onnx,
            run_id=choice.run["run_id"],
        )
        files: dict[str, bytes | str] = {tokenizer_file(i): each.tokenizer_json for i, each in enumerate(backbones)}
        files |= {graph_file(index): graph for index, graph in enumerate(graphs)}
        save_model(model, description, {} if graphs else arrays_of(trained.featurizer.encoder, backbones), files, draft)
        if graphs:
            write_atomically(draft / REQUIREMENTS, requirements(training.settings.parts.detector))
        write_atomically(draft / CARD, model_card(choice, inputs.datasets[training.dataset], notes))
    run = choice.run
    return model, [
        f"Exported seed {run['seed']} of {run['method']} ({run['recipe']}) to {request.to}.",
        *notes,
    ]


def _gather(study: Study, choice: Choice, request: ExportRequest) -> tuple[StudyInputs, TrainingSpec]:
    run = choice.run
    if run["own_data"]:
        dataset = study.own_dataset(run["dataset"], run["data_digest"])
    else:
        dataset = load_dataset(run["dataset"], request.data_dir)
    settings = Settings.model_validate_json(run["settings"])
    settings = settings.model_copy(update={"model": request.model or settings.model})
    inputs = StudyInputs(recorded=study.manifest["inputs"], datasets={dataset.name: dataset})
    inputs.add(settings, request.allow_import)
    if dataset.digest != run["data_digest"]:
        raise BadInput(f"The rows of '{dataset.name}' are not those that the study ran on. Run a new study.")
    if inputs.models[settings.model].digest != run["model_digest"]:
        raise BadInput(f"The files of '{settings.model}' are not those that the study used. Give --model their folder.")
    for name in settings.models[1:]:
        if inputs.models[name].digest != inputs.recorded[f"model '{name}'"][MODEL_DIGEST]:
            raise BadInput(f"The files of '{name}' are not those that the study used. Put those back.")
    if all(with_emoji_named(row.text) == row.text for _, rows in dataset.splits() for row in rows):
        # It changes nothing that the run computed, and live messages may have them.
        settings = settings.model_copy(update={"encoder": settings.encoder.model_copy(update={"emoji": True})})
    open_set = protocol.split_at(dataset, Place.of(run), run["seed"], settings.encoder.all_rows)
    return inputs, TrainingSpec(dataset.name, open_set, settings, run["seed"])


def _assembled(trained: TrainedEncoder, dataset: Dataset, spares_rows: bool) -> tuple[Model, list[str]]:
    """Rows that we held out of the user's file go back in, unless the threshold or the few shots need them out."""
    settings, open_set = trained.training.settings, trained.training.open_set
    featurizer, boundary = trained.featurizer, trained.boundary(settings)
    rows, features, notes = open_set.rows(dataset, "train"), trained.train, []
    source = open_set.source(dataset, "dev")
    marked = [source[row] for row in open_set.marked] if boundary.marked else []
    if dataset.own and not open_set.pool and not spares_rows:
        held = {"dev": open_set.rows(dataset, "dev"), "test": [r for r in dataset.test if r.label in open_set.known]}
        featurizer = featurizer.knowing(texts_of(rows + [row for split in dataset.made for row in held[split]]))
        before, knowing = boundary.state, replace(trained, featurizer=featurizer)
        for split in dataset.made:
            split_features = _of_known_intents(knowing.features(split))
            boundary = boundary.with_examples(split_features)
            rows, features = rows + held[split], features.joined(split_features)
        if boundary.marked:
            cut = protocol.rows_of(dataset.test if "test" in dataset.made else [], [None])
            boundary = boundary.with_marked(features, knowing.marked.joined(knowing.features("test", cut)))
            marked += [dataset.test[row] for row in cut]
        if boundary.state is not before:
            notes.append(
                f"The detector was also given the {len(rows) - len(open_set.train):,} rows that the study held out."
            )
    examples = Examples(texts_of(rows), features.labels.tolist(), features.vectors, texts_of(marked))
    return Model(open_set.known, featurizer, boundary, examples, Confidence()), notes


def _of_known_intents(features: Features) -> Features:
    return features.select(features.labels != UNKNOWN)


def _if_code_changed(study: Study, inputs: StudyInputs) -> list[str]:
    return [
        f"The {name} has changed since the study ran, so the study's scores may not hold for this model."
        for name, now in inputs.definitions().items()
        if name.startswith("module") and not study.manifest["inputs"].get(name, now).items() <= now.items()
    ]


def _if_rebuilt_differently(trained: TrainedEncoder, run: Record) -> list[str]:
    """The study stores no weights, and other hardware or fewer ranks train slightly other ones."""
    predicted = trained.boundary(trained.training.settings).judge(trained.test).predicted
    scores = score(trained.test.labels, predicted, trained.test.classes)
    if scores.f1_all == run["f1_all"]:
        return []
    return [f"Trained again on this machine, it has a test F1 of {scores.f1_all:.2f}; the run had {run['f1_all']:.2f}."]


def _hardware_of(run: Record) -> Hardware:
    """The run's device and precision, as far as this machine has them."""
    device = run["device"] if torch.cuda.is_available() else "cpu"
    return Hardware.of(device).at_most(run["precision"])


def _refuse_overwriting(folder: Path) -> None:
    names = {path.name for path in folder.glob("*")}
    numbered = {name(index) for name in (tokenizer_file, graph_file) for index in range(len(names))}
    others = names - {DESCRIPTION, WEIGHTS, EXAMPLES, CARD, REQUIREMENTS, *numbered}
    is_a_model = DESCRIPTION in names and not others
    if folder.is_file() or (names and not is_a_model):
        raise BadInput(f"{folder} holds something other than an exported model. Give --to a new folder.")


@contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """An earlier export stays whole until the new one is."""
    folder = folder.resolve()
    draft, old = (folder.with_name(f".{folder.name}.{suffix}") for suffix in ("new", "old"))
    try:
        yield draft
        with writing(folder):
            shutil.rmtree(old, ignore_errors=True)
            if folder.exists():
                folder.rename(old)
            draft.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
