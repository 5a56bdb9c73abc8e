"""An exported model's folder: weights, tokenizers and JSON, and nothing that runs when it is loaded."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from study.model.folder.description import (
    EXAMPLES,
    WEIGHTS,
    Description,
    Files,
    damaged,
    graph_file,
    located,
    read_description,
    tokenizer_file,
)
from study.model.folder.examples_file import examples_of, listing_of, vocabulary_of
from study.model.model import Model
from study.user_modules import check_own_parts
from trainers.boundary import Boundary
from trainers.common.keys import file_digest, key_of
from trainers.errors import BadInput
from trainers.onnx.featurizer import OnnxFeaturizer, session_of
from trainers.settings.methods import DETECTORS
from trainers.views.characters import CharacterNgrams
from trainers.views.featurizer import Featurizer

# The examples' features are left out where the detector's rows are the same.
_ROWS, _EXAMPLES = "detector.rows", "examples.vectors"
_PARTS = ("detector.", "marked.", "learned.", "characters.", "examples.")


def description_of(model: Model, **others: Any) -> Description:
    """`others` are the fields that a model does not know."""
    own = {name: getattr(model, name) for name in ("intents", "confidence")}
    settings = model.settings.with_models(Path(name).name for name in model.settings.models)
    own |= {"settings": settings, "asides": model.aside_intents, "out_of_scope_intent": model.out_of_scope_intent}
    return Description(shift=model.boundary.shift, **own, **others)


def files_of(model: Model, description: Description, arrays: Mapping[str, np.ndarray], with_examples: bool) -> Files:
    """Its weights and its examples. `arrays` hold its encoders."""
    vectors, characters = model.examples.features.vectors, model.featurizer.characters
    parts: dict[str, Mapping[str, np.ndarray]] = {
        "detector": model.boundary.state,
        "marked": model.boundary.marked,
        # None of our detectors reads it.
        "learned": {} if model.settings.parts.detector in DETECTORS else model.boundary.detector.learned,
        "characters": {"hashes": characters.hashes, "weights": characters.weights} if characters else {},
    }
    arrays = {**arrays, **{f"{part}.{name}": array for part, own in parts.items() for name, array in own.items()}}
    rows = arrays.get(_ROWS)
    if rows is None or rows.shape != vectors.shape or not np.allclose(rows, vectors, atol=1e-6):
        arrays[_EXAMPLES] = vectors.astype(np.float32)
    if description.onnx == "int8":
        # Far finer than the features are.
        halved = {
            _EXAMPLES,
            "marked.rows",
            *[_ROWS, "detector.unknown_rows"] * (":" not in description.settings.parts.detector),
        }
        arrays |= {name: arrays[name].astype(np.float16) for name in halved & arrays.keys()}
    return {
        WEIGHTS: {name: np.asarray(array, order="C") for name, array in arrays.items()},
        EXAMPLES: json.dumps(listing_of(model, with_examples), ensure_ascii=False),
    }


def load_model(folder: Path, allow_import: Collection[str], device: str | None, threads: int) -> Model:
    description = read_description(folder)
    settings, encoders = description.settings, range(len(description.architectures))
    # Only the detector is needed to predict.
    check_own_parts(replace(settings.parts, loss="ce"), allow_import)
    for name in (
        WEIGHTS,
        EXAMPLES,
        *map(tokenizer_file, encoders),
        *map(graph_file, encoders if description.onnx else ()),
    ):
        if not located(folder, name).is_file() or file_digest(located(folder, name)) != description.digests.get(name):
            raise damaged(folder / name)
    with safetensors.safe_open(located(folder, WEIGHTS), "numpy") as weights:
        names = weights.keys()
        state, marked, learned, characters, stored = (
            {name.removeprefix(part): weights.get_tensor(name) for name in names if name.startswith(part)}
            for part in _PARTS
        )
    for own in (state, marked) if description.onnx == "int8" else ():
        own |= {
            name: own[name].astype(np.float32)
            for name in own.keys() & {"rows", "unknown_rows"}
            if own[name].dtype == np.float16
        }
    vectors = stored["vectors"].astype(np.float32, copy=False) if stored else state["rows"]
    listed = json.loads(located(folder, EXAMPLES).read_bytes())
    examples = examples_of(listed, description.intents, vectors, marked)
    featurizer = _featurizer(
        folder,
        description,
        CharacterNgrams(**characters, shortest=settings.encoder.shortest_ngram) if characters else None,
        allow_import,
        device,
    )
    featurizer = replace(featurizer, vocabulary=vocabulary_of(listed))
    detector = settings.parts.detector_class()(settings.boundary).knowing(learned)
    boundary = Boundary(detector, state, description.shift, marked)
    return Model(
        settings,
        description.intents,
        featurizer.knowing(listed.get("words") or [row.text for row in examples.rows]),
        boundary,
        examples,
        description.confidence,
        asides=description.asides,
        pinned=listed.get("pinned", {}),
        corrections=listed.get("corrections", {}),
        out_of_scope_intent=description.out_of_scope_intent,
        digest=key_of(description.model_dump(mode="json")),
        threads=threads,
    )


def _featurizer(
    folder: Path,
    description: Description,
    characters: CharacterNgrams | None,
    allow_import: Collection[str],
    device: str | None,
) -> Featurizer:
    chosen, architectures = description.settings.encoder, description.architectures
    sources = [
        located(folder, tokenizer_file(index)).read_text(encoding="utf-8") for index in range(len(architectures))
    ]
    if not description.onnx:
        from study.model.folder.torch_weights import featurizer_of
        from trainers.pretrained.model_files import refuse_remote_code

        for name, architecture in zip(description.settings.models, architectures, strict=False):
            if architecture.details.get("remote_code"):
                refuse_remote_code(name, {Path(allowed).name for allowed in allow_import})
        return featurizer_of(folder, description, sources, characters, device)
    if device not in (None, "cpu"):
        raise BadInput(f"{folder} holds ONNX, which runs on the CPU. For '{device}', export it without --onnx.")
    prompts = [chosen.prompt, *(view.prompt for view in chosen.views)]
    tokenizers = [
        architecture.overridden(None, prompt).tokenizer(source, chosen.max_length)
        for architecture, prompt, source in zip(architectures, prompts, sources, strict=True)
    ]
    sessions = [session_of(located(folder, graph_file(index)).read_bytes()) for index in range(len(architectures))]
    return OnnxFeaturizer(chosen, tokenizers, characters, (), sessions)
