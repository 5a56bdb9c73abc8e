"""`model.json`: all of an exported model that is not a tensor or the tokenizer."""

import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, ValidationError, model_validator
from safetensors import SafetensorError, safe_open

from study.model.confidence import Confidence
from trainers.common.frozen import Frozen
from trainers.errors import BadInput, refuse_newer_format
from trainers.pretrained.architecture import Architecture
from trainers.settings import Settings

FORMAT = 4
DESCRIPTION, WEIGHTS, TOKENIZER, EXAMPLES, CARD = (
    "model.json",
    "model.safetensors",
    "tokenizer.json",
    "examples.json",
    "README.md",
)
REQUIREMENTS = "requirements.txt"
DRAFT = ".new"
Files = dict[str, bytes | str | dict[str, np.ndarray]]
"""By name. The weights stay arrays until they are written, as their bytes would be another copy."""


class Description(Frozen):
    format: int = FORMAT
    settings: Settings
    architectures: list[Architecture]
    """Of the model, and of each of `encoder.views`."""
    intents: list[str]
    asides: list[str] | None = None
    """Formats 1 and 2 list none, so theirs are found from their sentences."""
    out_of_scope_intent: str | None = None
    shift: float
    """Taken off the detector's scores."""
    confidence: Confidence = Confidence()
    precision: str
    onnx: Literal["fp32", "int8"] | None = None
    """If given, the encoders are in ONNX files, and not among the weights."""
    run_id: str
    digests: dict[str, str] = Field({})
    """SHA-256 of each file that `export` wrote, by name."""

    @model_validator(mode="before")
    @classmethod
    def _without_retired_fields(cls, content: Any) -> Any:
        """Drop the switches of earlier releases, since all models now read a message in the same way."""
        if not isinstance(content, dict):
            return content
        return {name: value for name, value in content.items() if name not in ("rejects_unreadable", "whole_messages")}


def tokenizer_file(index: int) -> str:
    return f"tokenizer-{index}.json" if index else TOKENIZER


def graph_file(index: int) -> str:
    return f"encoder-{index}.onnx" if index else "encoder.onnx"


def located(folder: Path, name: str) -> Path:
    """An export that was killed as it moved its files into place has some of them in its draft."""
    draft = folder / DRAFT
    return draft / name if (draft / DESCRIPTION).exists() and (draft / name).exists() else folder / name


def _from_format_1(content: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Describe format 1's encoder, which was one mean-pooled model in our packed layers."""
    try:
        with safe_open(folder / WEIGHTS, "numpy") as weights:
            positions, width = weights.get_slice("backbone.positions").get_shape()
    except (OSError, SafetensorError):
        raise damaged(folder / WEIGHTS) from None
    shape = content.pop("shape")
    sizes = {"depth": shape.pop("depth"), "width": width, "positions": positions}
    architecture = Architecture(network="packed", details=shape, word_table="words", **sizes)
    return content | {"architectures": [architecture]}


def damaged(path: Path) -> BadInput:
    return BadInput(f"{path} is missing or damaged. Copy it again, or export to a new folder.")


def read_description(folder: Path) -> Description:
    path = located(folder, DESCRIPTION)
    try:
        content = json.loads(path.read_bytes())
        refuse_newer_format(folder, content["format"], FORMAT)
        return Description.model_validate(_from_format_1(content, folder) if content["format"] == 1 else content)
    except (FileNotFoundError, NotADirectoryError):
        fix = f"Run `study export {folder} --to model` first" if (folder / "study.json").exists() else "Check the path"
        raise BadInput(f"{folder} is not an exported model: it has no {DESCRIPTION}. {fix}.") from None
    except BadInput:
        raise
    except (OSError, ValidationError, ValueError, KeyError, TypeError, RecursionError):
        raise BadInput(f"{path} is damaged. Copy it again, or export to a new folder.") from None
