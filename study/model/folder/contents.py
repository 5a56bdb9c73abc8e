"""An exported model's folder: weights, tokenizers and JSON, and nothing that runs when it is loaded."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from study.model.folder.description import Description, read_description
from study.model.folder.examples_file import examples_of, listing_of, vocabulary_of
from study.model.folder.layout import EXAMPLES, WEIGHTS, Files, damaged, graph_file, located, tokenizer_file
from study.model.folder.upgrade import upgraded_listing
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
_DETECTOR_ROWS = "detector.rows"
_EXAMPLE_VECTORS = "examples.vectors"
_SECTIONS = ("detector", "marked", "learned", "characters", "examples")


def description_of(model: Model, **others: Any) -> Description:
    """Return a model's `model.json`. `others` are the fields that a model does not know."""
    return Description(
        settings=model.settings.with_models(Path(name).name for name in model.settings.models),
        intents=model.intents,
        asides=model.aside_intents,
        out_of_scope_intent=model.out_of_scope_intent,
        shift=model.boundary.shift,
        confidence=model.confidence,
        least_confidence=dict(model.least_confidence),
        **others,
    )


def files_of(model: Model, description: Description, encoders: Mapping[str, np.ndarray], with_examples: bool) -> Files:
    """Return the files of a model's weights and of its examples. `encoders` has the encoders' weights."""
    characters = model.featurizer.characters
    sections: dict[str, Mapping[str, np.ndarray]] = {
        "detector": model.boundary.state,
        "marked": model.boundary.marked,
        # None of our detectors reads it.
        "learned": {} if model.settings.parts.detector in DETECTORS else model.boundary.detector.learned,
        "characters": {"hashes": characters.hashes, "weights": characters.weights} if characters else {},
    }
    arrays = dict(encoders)
    for section, members in sections.items():
        arrays |= {f"{section}.{name}": array for name, array in members.items()}
    vectors = model.examples.features.vectors
    rows = arrays.get(_DETECTOR_ROWS)
    if rows is None or rows.shape != vectors.shape or not np.allclose(rows, vectors, atol=1e-6):
        arrays[_EXAMPLE_VECTORS] = vectors.astype(np.float32)
    if description.onnx == "int8":
        # Half precision is far finer than these features are.
        halved = {_EXAMPLE_VECTORS, "marked.rows"}
        if ":" not in description.settings.parts.detector:
            halved |= {_DETECTOR_ROWS, "detector.unknown_rows"}
        arrays |= {name: arrays[name].astype(np.float16) for name in halved & arrays.keys()}
    return {
        WEIGHTS: {name: np.asarray(array, order="C") for name, array in arrays.items()},
        EXAMPLES: json.dumps(listing_of(model, with_examples), ensure_ascii=False),
    }


def load_model(folder: Path, allow_import: Collection[str], device: str | None, threads: int) -> Model:
    """Load the model that any release has written to this folder."""
    description = read_description(folder)
    settings = description.settings
    # Only the detector is needed to predict.
    check_own_parts(replace(settings.parts, loss="ce"), allow_import)
    _refuse_damaged_files(folder, description)
    arrays = _arrays_by_section(folder, description)
    state, marked = arrays["detector"], arrays["marked"]

    vectors = arrays["examples"]["vectors"].astype(np.float32, copy=False) if arrays["examples"] else state["rows"]
    listing = upgraded_listing(json.loads(located(folder, EXAMPLES).read_bytes()))
    examples = examples_of(listing, description.intents, vectors, marked)

    characters = None
    if arrays["characters"]:
        characters = CharacterNgrams(**arrays["characters"], shortest=settings.encoder.shortest_ngram)
    featurizer = _featurizer(folder, description, characters, allow_import, device)
    featurizer = replace(featurizer, vocabulary=vocabulary_of(listing))
    detector = settings.parts.detector_class()(settings.boundary).knowing(arrays["learned"])
    return Model(
        settings,
        description.intents,
        featurizer.knowing(listing.get("words") or [row.text for row in examples.rows]),
        Boundary(detector, state, description.shift, marked),
        examples,
        description.confidence,
        asides=description.asides,
        corrections=listing.get("corrections", {}),
        least_confidence=description.least_confidence,
        out_of_scope_intent=description.out_of_scope_intent,
        digest=key_of(description.model_dump(mode="json")),
        threads=threads,
    )


def _refuse_damaged_files(folder: Path, description: Description) -> None:
    """Refuse a folder in which a file that the model needs is missing, or has another digest."""
    encoders = range(len(description.architectures))
    names = [WEIGHTS, EXAMPLES, *map(tokenizer_file, encoders)]
    if description.onnx:
        names += map(graph_file, encoders)
    for name in names:
        path = located(folder, name)
        if not path.is_file() or file_digest(path) != description.digests.get(name):
            raise damaged(folder / name)


def _arrays_by_section(folder: Path, description: Description) -> dict[str, dict[str, np.ndarray]]:
    """Read all weights but the encoders', and group them by the first word of their names."""
    sections: dict[str, dict[str, np.ndarray]] = {section: {} for section in _SECTIONS}
    with safetensors.safe_open(located(folder, WEIGHTS), "numpy") as weights:
        full_names = weights.keys()
        for full_name in full_names:
            section, _, name = full_name.partition(".")
            if section in sections:
                sections[section][name] = weights.get_tensor(full_name)
    if description.onnx == "int8":
        for arrays in (sections["detector"], sections["marked"]):
            for name in arrays.keys() & {"rows", "unknown_rows"}:
                if arrays[name].dtype == np.float16:
                    arrays[name] = arrays[name].astype(np.float32)
    return sections


def _featurizer(
    folder: Path,
    description: Description,
    characters: CharacterNgrams | None,
    allow_import: Collection[str],
    device: str | None,
) -> Featurizer:
    """Load a model's tokenizers and encoders, with torch or as ONNX."""
    encoder = description.settings.encoder
    architectures = description.architectures
    sources = [
        located(folder, tokenizer_file(index)).read_text(encoding="utf-8") for index in range(len(architectures))
    ]
    if not description.onnx:
        from study.model.folder.devices import on_usable_device
        from study.model.folder.torch_weights import featurizer_of
        from trainers.pretrained.model_files import refuse_remote_code

        for name, architecture in zip(description.settings.models, architectures, strict=False):
            if architecture.details.get("remote_code"):
                refuse_remote_code(name, {Path(allowed).name for allowed in allow_import})
        return on_usable_device(device, partial(featurizer_of, folder, description, sources, characters))
    if device not in (None, "cpu"):
        raise BadInput(f"{folder} holds ONNX, which runs on the CPU. For '{device}', export it without --onnx.")
    prompts = [encoder.prompt, *(view.prompt for view in encoder.views)]
    tokenizers = [
        architecture.overridden(None, prompt).tokenizer(source, encoder.max_length)
        for architecture, prompt, source in zip(architectures, prompts, sources, strict=True)
    ]
    sessions = [session_of(located(folder, graph_file(index)).read_bytes()) for index in range(len(architectures))]
    return OnnxFeaturizer(encoder, tokenizers, characters, (), sessions)
