"""A finished model. It needs neither Ray, DeepSpeed nor transformers."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from study.data.reading import clean
from study.inference.description import DESCRIPTION, EXAMPLES, TOKENIZER, WEIGHTS, Description, read_description
from study.inference.prediction import Example, Nearby, Prediction
from study.own_modules import check_own_parts
from trainers.common.files import write_atomically
from trainers.common.hardware import Hardware
from trainers.common.keys import file_digest
from trainers.detectors.boundary import Boundary
from trainers.detectors.geometry import euclidean
from trainers.encoders.backbone import Backbone, Trunk
from trainers.encoders.encoder import Encoder
from trainers.encoders.layer import Shape
from trainers.encoders.states import States
from trainers.errors import BadInput
from trainers.features import Features
from trainers.settings import Settings

_TEXTS_AT_ONCE = 512
_SHOWN = 3


@dataclass(frozen=True)
class Examples:
    """The sentences that the model was made from."""

    texts: list[str]
    labels: list[int]
    vectors: np.ndarray


class Classifier:
    """Get one from `study.load`."""

    def __init__(
        self,
        settings: Settings,
        intents: list[str],
        backbone: Backbone,
        encoder: Encoder,
        boundary: Boundary,
        examples: Examples,
    ) -> None:
        self.intents = intents
        self._settings, self._backbone, self._encoder = settings, backbone, encoder
        self._boundary, self._examples = boundary, examples
        self._trunk = Trunk(backbone, settings.encoder.trained_layers, settings.encoder.max_length, encoder.hardware)

    def predict(self, texts: str | Iterable[str], explain: bool = False) -> list[Prediction]:
        """One prediction for each text, in order. `explain` adds the closest training sentences."""
        remaining = iter([texts] if isinstance(texts, str) else texts)
        predictions: list[Prediction] = []
        while part := list(islice(remaining, _TEXTS_AT_ONCE)):
            predictions += self._predict(part, explain)
        return predictions

    def _features(self, texts: Sequence[str]) -> Features:
        return self._encoder.features(States.of([self._trunk.encode([clean(text).strip() for text in texts])]))

    def _predict(self, texts: list[str], explain: bool) -> Iterator[Prediction]:
        if strays := [text for text in texts if not isinstance(text, str)]:
            raise BadInput(f"Texts must be strings, and one is {strays[0]!r}. Drop or fill missing values first.")
        features = self._features(texts)
        verdict = self._boundary.judge(features)
        closest = euclidean(features.vectors, self._examples.vectors) if explain else None
        for row, text in enumerate(texts):
            distances, score = verdict.distances[row], float(verdict.score[row])
            nearby = [Nearby(self.intents[i], float(distances[i])) for i in distances.argsort(kind="stable")[:_SHOWN]]
            if not text.strip():
                # An empty text means nothing, wherever its two special tokens land.
                score = max(score, 1.0)
            yield Prediction(
                text=text,
                intent=None if score > 0 else nearby[0].intent,
                nearest=nearby[0].intent,
                score=score,
                candidates=tuple(nearby),
                examples=() if closest is None else self._closest_examples(closest[row]),
            )

    def _closest_examples(self, distances: np.ndarray) -> tuple[Example, ...]:
        examples = self._examples
        return tuple(
            Example(examples.texts[i], self.intents[examples.labels[i]], float(distances[i]))
            for i in distances.argsort(kind="stable")[:_SHOWN]
        )


def save_classifier(model: Classifier, folder: Path, run_id: str) -> None:
    backbone, encoder, examples = model._backbone, model._encoder, model._examples
    # The trained layers replace the pretrained ones, so the file holds each layer once.
    tensors = {f"backbone.{name}": tensor for name, tensor in backbone.tensors.items()}
    for index, layer in enumerate(encoder.layers, backbone.shape.depth - len(encoder.layers)):
        weights = layer.get_submodule("weights").named_parameters()
        tensors |= {f"backbone.layers.{index}.{name}": tensor for name, tensor in weights}
    tensors |= {f"encoder.{name}": t for name, t in encoder.state_dict().items() if not name.startswith("layers.")}
    tensors |= {f"detector.{name}": torch.tensor(array) for name, array in model._boundary.state.items()}
    tensors["examples.vectors"] = torch.tensor(examples.vectors)
    files: dict[str, bytes | str] = {
        WEIGHTS: safetensors.torch.save({name: t.detach().cpu().contiguous() for name, t in tensors.items()}),
        TOKENIZER: backbone.tokenizer_json,
        EXAMPLES: json.dumps({"texts": examples.texts, "labels": examples.labels}, ensure_ascii=False),
    }
    for name, content in files.items():
        write_atomically(folder / name, content)
    description = Description(
        settings=model._settings.model_copy(update={"model": Path(model._settings.model).name}),
        shape=backbone.shape.model_dump(),
        intents=model.intents,
        shift=model._boundary.shift,
        precision=encoder.hardware.precision,
        run_id=run_id,
        digests={name: file_digest(folder / name) for name in files},
    )
    write_atomically(folder / DESCRIPTION, description.model_dump_json(indent=1))


def load_classifier(folder: Path, allow_import: Collection[str] = (), device: str | None = None) -> Classifier:
    description = read_description(folder)
    settings = description.settings
    # Only the detector is needed to predict.
    check_own_parts(replace(settings.parts, loss="ce"), allow_import)
    for name in (WEIGHTS, TOKENIZER, EXAMPLES):
        if not (folder / name).is_file() or file_digest(folder / name) != description.digests.get(name):
            raise BadInput(f"{folder / name} is missing or damaged. Copy or export the model again.")
    tensors = safetensors.torch.load_file(folder / WEIGHTS)

    def part(prefix: str) -> dict[str, torch.Tensor]:
        return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}

    tokenizer = (folder / TOKENIZER).read_text(encoding="utf-8")
    backbone = Backbone(Shape.model_validate(description.shape), part("backbone."), tokenizer)
    hardware = (Hardware.of(device) if device else Hardware.detect()).at_most(description.precision)
    with torch.random.fork_rng(devices=[]):
        encoder = Encoder(backbone, settings, len(description.intents), hardware)
    encoder.load_state_dict(encoder.state_dict() | part("encoder."))
    state = {name: tensor.numpy() for name, tensor in part("detector.").items()}
    boundary = Boundary(settings.parts.detector_class()(settings.boundary), state, description.shift)
    examples = Examples(**json.loads((folder / EXAMPLES).read_bytes()), vectors=tensors["examples.vectors"].numpy())
    return Classifier(settings, description.intents, backbone, encoder, boundary, examples)
