"""Finding a Hugging Face encoder's files by name or folder, and checking them without loading it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainers.common.keys import files_key
from trainers.encoders.families import FAMILIES
from trainers.errors import BadInput

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model")
_OTHERS = (
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
)


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    files: dict[str, Path]
    digest: str
    depth: int
    width: int

    def tokenizer(self) -> Any:
        return load_tokenizer(self.folder)


def load_tokenizer(folder: Path) -> Any:
    """The `tokenizers` object behind the model's tokenizer."""
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer


def find_model(name: str) -> ModelFiles:
    """`name` is a folder, or else a name on the Hugging Face hub."""
    folder = Path(name).expanduser()
    folder = folder.absolute() if folder.is_dir() else _download(name)
    weights = [file for file in _WEIGHTS if (folder / file).is_file()][:1]
    files = {file: folder / file for file in (*weights, *_VOCABULARIES, *_OTHERS) if (folder / file).is_file()}
    for needed in (("config.json",), _WEIGHTS, _VOCABULARIES):
        if files.keys().isdisjoint(needed):
            raise BadInput(
                f"The model '{name}' has no {needed[0]}. "
                "Give --model a folder in which save_pretrained() wrote a model and its tokenizer."
            )
    try:
        config = json.loads(files["config.json"].read_bytes())
    except ValueError as error:
        raise BadInput(f"{files['config.json']} is not JSON ({error}). Save the model again.") from None
    if config.get("model_type") not in FAMILIES:
        raise BadInput(
            f"The model '{name}' is of type '{config.get('model_type', 'unstated')}'. "
            f"Choose an encoder of one of these types: {', '.join(FAMILIES)}."
        )
    depth = config.get("num_hidden_layers", config.get("n_layers", 12))
    return ModelFiles(folder, files, files_key(files), depth, config.get("hidden_size", config.get("dim", 768)))


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        # A copy at hand wins, so that a repeated command needs no network and keeps its revision.
        for weights in _WEIGHTS:
            if isinstance(cached := try_to_load_from_cache(name, weights), str):
                return Path(cached).parent
        # The weights come last: they are what says that the copy is whole.
        folder = Path(snapshot_download(name, allow_patterns=[*_VOCABULARIES, *_OTHERS]))
        for weights in _WEIGHTS:
            if (Path(snapshot_download(name, allow_patterns=weights)) / weights).exists():
                break
        return folder
    except Exception as error:  # The hub's client raises its own errors and its HTTP library's.
        raise BadInput(
            f"The model '{name}' is not a folder, and could not be downloaded from huggingface.co "
            f"({type(error).__name__}). Check the name and the connection, or give --model a folder."
        ) from None
