"""Writing a finished model to a folder, and reading it back."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from study.inference.classifier import Classifier, Examples
from study.inference.description import (
    DESCRIPTION,
    EXAMPLES,
    WEIGHTS,
    Description,
    damaged,
    read_description,
    tokenizer_file,
)
from study.own_modules import check_own_parts
from trainers.common.files import write_atomically
from trainers.common.hardware import Hardware
from trainers.common.keys import file_digest
from trainers.detectors.boundary import Boundary
from trainers.encoders.backbone import Backbone
from trainers.encoders.characters import CharacterNgrams
from trainers.encoders.encoder import Encoder
from trainers.encoders.featurizer import Featurizer, FrozenStages
from trainers.encoders.model_files import refuse_remote_code
from trainers.settings import Settings


def _prefix(index: int) -> str:
    return f"backbone-{index}." if index else "backbone."


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def save_classifier(
    model: Classifier, settings: Settings, backbones: Sequence[Backbone], folder: Path, run_id: str
) -> None:
    examples = model._examples
    files: dict[str, bytes | str] = {
        WEIGHTS: safetensors.torch.save(_tensors(model, backbones)),
        EXAMPLES: json.dumps(
            {"texts": examples.texts, "labels": examples.labels, "marked": examples.marked}, ensure_ascii=False
        ),
        **{tokenizer_file(index): backbone.tokenizer_json for index, backbone in enumerate(backbones)},
    }
    for name, content in files.items():
        write_atomically(folder / name, content)
    description = Description(
        settings=settings.with_models(Path(name).name for name in settings.models),
        architectures=[backbone.architecture for backbone in backbones],
        intents=model.intents,
        shift=model._boundary.shift,
        confidence=model._confidence,
        precision=model._featurizer.encoder.hardware.precision,
        run_id=run_id,
        digests={name: file_digest(folder / name) for name in files},
    )
    write_atomically(folder / DESCRIPTION, description.model_dump_json(indent=1))


def _tensors(model: Classifier, backbones: Sequence[Backbone]) -> dict[str, Tensor]:
    encoder, characters = model._featurizer.encoder, model._featurizer.characters
    tensors = {_prefix(i) + name: t for i, backbone in enumerate(backbones) for name, t in backbone.tensors().items()}
    # Trained weights replace the pretrained ones, so the file holds each once. But word sums use the pretrained table.
    summed = backbones[0].architecture.word_table if encoder.settings.words else None
    for name, tensor in encoder.top.trained_tensors().items() if encoder.top else ():
        tensors[("trained." if name == summed else _prefix(0)) + name] = tensor
    tensors |= {f"encoder.{name}": t for name, t in encoder.learned().items() if not name.startswith("top.")}
    arrays = {f"detector.{name}": array for name, array in model._boundary.state.items()}
    arrays |= {f"characters.{name}": array for name, array in (vars(characters) if characters else {}).items()}
    arrays |= {f"marked.{name}": array for name, array in model._boundary.marked.items()}
    arrays["examples.vectors"] = model._examples.vectors
    tensors |= {name: torch.tensor(array) for name, array in arrays.items()}
    # A copy, as a model that is named twice shares its tensors, and safetensors refuses that.
    return {name: t.detach().cpu().clone(memory_format=torch.contiguous_format) for name, t in tensors.items()}


def load_classifier(folder: Path, allow_import: Collection[str] = (), device: str | None = None) -> Classifier:
    description = read_description(folder)
    settings = description.settings
    # Only the detector is needed to predict.
    check_own_parts(replace(settings.parts, loss="ce"), allow_import)
    for name, architecture in zip(settings.models, description.architectures, strict=False):
        if architecture.details.get("remote_code"):
            refuse_remote_code(name, {Path(allowed).name for allowed in allow_import})
    for name in (WEIGHTS, EXAMPLES, *map(tokenizer_file, range(len(description.architectures)))):
        if not (folder / name).is_file() or file_digest(folder / name) != description.digests.get(name):
            raise damaged(folder / name)
    tensors = safetensors.torch.load_file(folder / WEIGHTS)
    examples = Examples(**json.loads((folder / EXAMPLES).read_bytes()), vectors=tensors["examples.vectors"].numpy())
    hardware = (Hardware.of(device) if device else Hardware.detect()).at_most(description.precision)
    featurizer = _featurizer(folder, description, tensors, hardware).knowing(examples.texts)
    state, marked = (
        {name: t.numpy() for name, t in _under(part, tensors).items()} for part in ("detector.", "marked.")
    )
    boundary = Boundary(settings.parts.detector_class()(settings.boundary), state, description.shift, marked)
    return Classifier(
        description.intents, featurizer, boundary, examples, description.confidence, description.rejects_unreadable
    )


def _featurizer(folder: Path, description: Description, tensors: dict[str, Tensor], hardware: Hardware) -> Featurizer:
    def backbone(index: int) -> Backbone:
        own, tokenizer = _under(_prefix(index), tensors), (folder / tokenizer_file(index)).read_text(encoding="utf-8")
        return Backbone(description.architectures[index], tokenizer, lambda: own, digest=str(index))

    settings = description.settings
    stages = FrozenStages.of(settings, list(map(backbone, range(len(description.architectures)))), hardware)
    trained = _under(_prefix(0), tensors) | _under("trained.", tensors)
    with torch.random.fork_rng(devices=[]):
        main = replace(stages.trunk.backbone, tensors=lambda: trained)
        encoder = Encoder(main, settings, len(description.intents), hardware)
    encoder.load_state_dict(_under("encoder.", tensors), strict=False)
    arrays = {name: tensor.numpy() for name, tensor in _under("characters.", tensors).items()}
    return Featurizer(stages, encoder, CharacterNgrams(**arrays) if arrays else None, ())
