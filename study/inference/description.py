"""`model.json`: all of an exported model that is not a tensor or the tokenizer."""

import json
from pathlib import Path

from pydantic import ValidationError

from trainers.common.frozen import Frozen
from trainers.errors import BadInput, refuse_newer_format
from trainers.settings import Settings

FORMAT = 1
DESCRIPTION, WEIGHTS, TOKENIZER, EXAMPLES, CARD = (
    "model.json",
    "model.safetensors",
    "tokenizer.json",
    "examples.json",
    "README.md",
)


class Description(Frozen):
    format: int = FORMAT
    settings: Settings
    shape: dict[str, int | float | str]
    intents: list[str]
    shift: float
    """Taken off the detector's scores."""
    precision: str
    run_id: str
    digests: dict[str, str]
    """SHA-256 of the other files, by name."""


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION
    try:
        content = json.loads(path.read_bytes())
        refuse_newer_format(folder, content["format"], FORMAT)
        return Description.model_validate(content)
    except (FileNotFoundError, NotADirectoryError):
        fix = f"Run `study export {folder} --to model` first" if (folder / "study.json").exists() else "Check the path"
        raise BadInput(f"{folder} is not an exported model: it has no {DESCRIPTION}. {fix}.") from None
    except BadInput:
        raise
    except (OSError, ValidationError, ValueError, KeyError, TypeError):
        raise BadInput(f"{path} is damaged. Export the model again.") from None
