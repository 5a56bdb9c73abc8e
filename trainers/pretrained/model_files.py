"""Finding a Hugging Face model's files by name or folder, and checking them without loading its weights."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from trainers.common.keys import files_key, key_of
from trainers.errors import BadInput
from trainers.pretrained.cached_tokenizer import cached_tokenizer_json
from trainers.pretrained.declaration import Declaration
from trainers.pretrained.declaring_files import read_declaration, with_truncation
from trainers.pretrained.families import FAMILIES, fits_own_layers
from trainers.pretrained.repository import Repository, open_repository
from trainers.pretrained.tokenizing import TextTokenizer

WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_SHARD_INDEXES = tuple(f"{file}.index.json" for file in WEIGHTS)
# Those of these two lists that a model has are in its digest, and so in stored ids. Add to neither.
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model")
_OTHERS = ("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")
_OTHER_VOCABULARIES = ("spiece.model", "spm.model", "tokenizer.model", "sentencepiece.model")


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    subfolder: str
    """Has the transformer and its tokenizer."""
    files: dict[str, Path]
    declaration: Declaration
    own_layers: bool
    """Whether our own layers run it, and not transformers'."""
    remote_code: bool
    bare_digest: str
    """Of its weights, configuration and tokenizer, without what it declares."""
    extras_digest: str
    """Of its own code and its Dense layers."""
    depth: int
    """How many layers can be trained apart from the rest."""
    width: int
    declaration_unknown: bool = False
    """The cache has the model but not all that it may declare, and the hub was out of reach."""

    @property
    def digest(self) -> str:
        if self.own_layers and self.declaration == Declaration():
            return self.bare_digest
        return key_of(self.bare_digest, self.declaration.model_dump(), self.extras_digest)

    def on_general_path(self) -> "ModelFiles":
        """Adapters need transformers' own layers. The digest differs, as the cache then holds other tensors."""
        general = replace(self, own_layers=False, extras_digest=key_of(self.extras_digest, "general"))
        return general if self.own_layers else self

    def tokenizer_json(self) -> str:
        """For the `tokenizers` library."""
        from transformers import AutoTokenizer

        folder = self.folder / self.subfolder
        try:
            return AutoTokenizer.from_pretrained(folder, trust_remote_code=self.remote_code).backend_tokenizer.to_str()
        except Exception as error:  # Each kind of tokenizer raises its own.
            raise BadInput(
                f"The tokenizer in {folder} cannot be read ({type(error).__name__}). Save it with a tokenizer.json."
            ) from None

    def text_tokenizer(self, max_length: int, prompt: str | None = None) -> TextTokenizer:
        """Return the model's tokenizer, for a process that needs nothing else of the model."""
        tokenizer_json = cached_tokenizer_json(self.digest, self.tokenizer_json)
        return self.declaration.overridden(None, prompt).tokenizer(tokenizer_json, max_length)


def find_model(name: str, allow_import: Collection[str] = ()) -> ModelFiles:
    """`name` is a folder, or else a name on the Hugging Face hub."""
    repository = open_repository(name)
    subfolder, declared = read_declaration(repository)
    unknown = repository.unreachable
    config = repository.json(f"{subfolder}config.json")
    if not isinstance(config, dict) or not isinstance(config.get("model_type"), str):
        raise BadInput(f"The config.json of '{name}' has no model_type. Choose a model that transformers loads.")
    code = _remote_code(repository, subfolder, config, allow_import)
    if own_layers := fits_own_layers(config):
        depth = int(config.get("num_hidden_layers") or config.get("n_layers", 12))
        width = int(config.get("hidden_size") or config.get("dim", 768))
    else:
        from trainers.pretrained.transformers_models import measure

        depth, width = measure(name, repository.folder / subfolder, bool(code))
    declaration = declared or Declaration(pooling=("last",) if _is_decoder(config) else ("mean",))
    base = [*_tokenizer_and_config(repository, subfolder), *_weights(repository, subfolder)]
    declaration = with_truncation(declaration, repository, subfolder)
    more = [*code, *(repository.needed(*(dense.folder + file for file in WEIGHTS)) for dense in declaration.dense)]
    files = {file: repository.folder / file for file in (*base, *more)}
    return ModelFiles(
        folder=repository.folder,
        subfolder=subfolder,
        files=files,
        declaration=declaration,
        own_layers=own_layers,
        remote_code=bool(code),
        bare_digest=files_key({file: files[file] for file in base}),
        extras_digest=files_key({file: files[file] for file in more}),
        depth=depth,
        width=width,
        declaration_unknown=unknown,
    )


def _is_decoder(config: dict[str, Any]) -> bool:
    """Only its last token has seen the whole text."""
    causal = any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in config.get("architectures") or ())
    if not causal and config["model_type"] not in FAMILIES:
        from trainers.pretrained.transformers_models import only_decodes

        causal = only_decodes(config["model_type"])
    return causal and config.get("is_causal", True) and not config.get("is_encoder_decoder")


def _tokenizer_and_config(repository: Repository, subfolder: str) -> list[str]:
    files = [subfolder + file for file in (*_OTHERS, *reversed(_VOCABULARIES))]
    have = {file.removeprefix(subfolder) for file in files if repository.at_hand(file)}
    readable = have & (set(_VOCABULARIES) - {"vocab.json"}) or {"vocab.json", "merges.txt"} <= have
    whole = readable and any(repository.at_hand(subfolder + file) for file in (*WEIGHTS, *_SHARD_INDEXES))
    # One more file would change the digest of a copy that is already in use.
    found = list(filter(repository.at_hand if whole else repository.file, files))
    if not any(subfolder + file in found for file in _VOCABULARIES):
        found.append(repository.needed(*(subfolder + file for file in (_VOCABULARIES[0], *_OTHER_VOCABULARIES))))
    return found


def _weights(repository: Repository, subfolder: str) -> list[str]:
    in_turn = (WEIGHTS[0], _SHARD_INDEXES[0], WEIGHTS[1], _SHARD_INDEXES[1])
    found = repository.needed(*(subfolder + file for file in in_turn))
    if not found.endswith(".json"):
        return [found]
    shards = sorted(set(repository.json(found).get("weight_map", {}).values()))
    return [found, *(repository.needed(subfolder + shard) for shard in shards)]


def _remote_code(repository: Repository, subfolder: str, config: dict[str, Any], allowed: Collection[str]) -> list[str]:
    """The model's own Python files, if transformers has no code for it."""
    if config["model_type"] in FAMILIES or not config.get("auto_map"):
        return []
    from transformers import CONFIG_MAPPING

    if config["model_type"] in CONFIG_MAPPING:
        return []
    refuse_remote_code(repository.name, allowed)
    # A class with "--" lies in another repository, and transformers fetches it.
    wanted = [name.split(".")[0] for name in config["auto_map"].values() if isinstance(name, str) and "--" not in name]
    found = [f"{subfolder}config.json"]
    while wanted:
        if (file := f"{subfolder}{wanted.pop()}.py") not in found:
            found.append(repository.needed(file))
            wanted += re.findall(r"(?m)^\s*from \.(\w+) import", (repository.folder / file).read_text("utf-8"))
    return found


def refuse_remote_code(name: str, allowed: Collection[str]) -> None:
    if name not in allowed:
        raise BadInput(
            f"The model '{name}' brings code of its own, and loading it runs that code. "
            f"If you trust it, add --allow-import {name}."
        )
