"""`model.json`: all of an exported model that is not a tensor or the tokenizer."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from study.model.confidence import Confidence
from study.model.folder.layout import DESCRIPTION, located
from study.model.folder.upgrade import upgraded_description
from trainers.common.frozen import Frozen
from trainers.errors import BadInput, refuse_newer_format
from trainers.pretrained.architecture import Architecture
from trainers.settings import Settings

FORMAT = 4


class Description(Frozen):
    """This is the content of `model.json`."""

    format: int = FORMAT
    settings: Settings
    architectures: list[Architecture]
    """The first is the main encoder's, and the others are those of `encoder.views`."""
    intents: list[str]
    asides: list[str] | None = None
    """If none are listed, they are found from the model's sentences."""
    out_of_scope_intent: str | None = None
    shift: float
    """This is taken off the detector's scores."""
    confidence: Confidence = Confidence()
    least_confidence: dict[str, Annotated[float, Field(gt=0, lt=1)]] = Field({})
    precision: str
    onnx: Literal["fp32", "int8"] | None = None
    """If given, the encoders are in ONNX files, and not among the weights."""
    run_id: str
    study_version: str = ""
    data_digest: str = ""
    """This is the digest of the dataset's rows, after customers' identifiers were removed."""
    command: str = ""
    """These are the commands that made the model, joined by `&&`."""
    digests: dict[str, str] = Field({})
    """This maps the name of each file that `export` wrote to its SHA-256."""

    @model_validator(mode="after")
    def _names_only_its_intents(self) -> Self:
        if not self.least_confidence.keys() <= set(self.intents):
            raise ValueError("least_confidence names an intent that the model lacks")
        return self


def description_from(content: dict[str, Any], folder: Path) -> Description:
    """Return the description that any release has stored as this content."""
    refuse_newer_format(folder, content["format"], FORMAT)
    return Description.model_validate(upgraded_description(content, folder))


def read_description(folder: Path) -> Description:
    """Read a model's `model.json`, or say why the folder holds no model."""
    path = located(folder, DESCRIPTION)
    try:
        return description_from(json.loads(path.read_bytes()), folder)
    except (FileNotFoundError, NotADirectoryError):
        fix = f"Run `study export {folder} --to model` first" if (folder / "study.json").exists() else "Check the path"
        raise BadInput(f"{folder} is not an exported model: it has no {DESCRIPTION}. {fix}.") from None
    except BadInput:
        raise
    except (OSError, ValidationError, ValueError, KeyError, TypeError, RecursionError):
        raise BadInput(f"{path} is damaged. Copy it again, or export to a new folder.") from None
