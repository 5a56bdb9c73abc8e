"""The names of a model's files, and where in its folder each one lies."""

from pathlib import Path

import numpy as np

from trainers.errors import BadInput

DESCRIPTION = "model.json"
WEIGHTS = "model.safetensors"
EXAMPLES = "examples.json"
CARD = "README.md"
REQUIREMENTS = "requirements.txt"
DRAFT = ".new"
Files = dict[str, bytes | str | dict[str, np.ndarray]]
"""This maps each file's name to its content. Weights stay arrays until they are written, which saves a copy."""


def tokenizer_file(index: int) -> str:
    """Return the name of the tokenizer's file for an encoder. The main encoder has the index 0."""
    return f"tokenizer-{index}.json" if index else "tokenizer.json"


def graph_file(index: int) -> str:
    """Return the name of the ONNX file for an encoder. The main encoder has the index 0."""
    return f"encoder-{index}.onnx" if index else "encoder.onnx"


def located(folder: Path, name: str) -> Path:
    """Return the path of a model's file. An export that was killed may have left it in the folder's draft."""
    draft = folder / DRAFT
    if (draft / DESCRIPTION).exists() and (draft / name).exists():
        return draft / name
    return folder / name


def damaged(path: Path) -> BadInput:
    """Return the error for a file that is missing or can't be read."""
    return BadInput(f"{path} is missing or damaged. Copy it again, or export to a new folder.")
