"""Getting the part of a transformers model that encodes a text, whatever its kind."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn
from transformers.initialization import no_init_weights
from transformers.models.auto import modeling_auto
from transformers.pytorch_utils import Conv1D

from trainers.errors import BadInput
from trainers.pretrained.relative_positions import add_relative_positions, read_relative_positions

LINEAR = (nn.Linear, Conv1D)


def with_weights(folder: Path, remote_code: bool) -> Any:
    config = _config(folder, remote_code)
    with _quietly():
        whole, loading = _class_for(config).from_pretrained(
            folder, config=config, dtype=torch.float32, trust_remote_code=remote_code, output_loading_info=True
        )
    model = _text_encoder(whole)
    read_relative_positions(model, folder)
    used = {id(parameter) for parameter in model.parameters()}
    # transformers fills these with random values, and only logs it.
    if missing := [name for name, p in whole.named_parameters() if id(p) in used and name in loading["missing_keys"]]:
        raise BadInput(f"The model in {folder} lacks weights, such as {missing[0]}. Save or fetch it again.")
    return model


def without_weights(folder: Path, remote_code: bool) -> Any:
    config = _config(folder, remote_code)
    with _quietly(), no_init_weights():
        whole = _class_for(config).from_config(config, dtype=torch.float32, trust_remote_code=remote_code)
    whole.tie_weights()
    return _text_encoder(whole)


def measure(name: str, folder: Path, remote_code: bool) -> tuple[int, int]:
    """Its depth and its tokens' width."""
    try:
        model = without_weights(folder, remote_code)
        if "input_ids" not in inspect.signature(model.forward).parameters:
            raise TypeError("It takes no text")
        config = model.config.get_text_config()
        return len(layers_of(model)), getattr(config, "word_embed_proj_dim", config.hidden_size)
    except Exception as error:  # Each kind of model raises its own.
        cause = str(error).strip().split("\n")[0].split(". ")[0].rstrip(".")
        raise BadInput(f"transformers cannot encode texts with '{name}': {cause}. Choose another model.") from None


def only_decodes(model_type: str) -> bool:
    both_ways = {*modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES, *modeling_auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES}
    return model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and model_type not in both_ways


def layers_of(model: Any) -> list[nn.Module]:
    """None if they share their weights, as ALBERT's do."""
    depth = getattr(model.config.get_text_config(), "num_hidden_layers", None)
    return next((list(part) for part in model.modules() if isinstance(part, nn.ModuleList) and len(part) == depth), [])


def positions_of(model: Any) -> int | None:
    most = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 0
    # RoBERTa and its kin count from just after the padding index.
    tables = (part for name, part in model.named_modules() if name.endswith("position_embeddings"))
    padding = getattr(next(tables, None), "padding_idx", None)
    return most - (0 if padding is None else padding + 1) if most > 0 else None


def _config(folder: Path, remote_code: bool) -> Any:
    # A configuration could otherwise name an attention kernel, which is code that transformers would download.
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=remote_code)
    config._attn_implementation = config._experts_implementation = None
    config.use_cache = False
    return config


def _class_for(config: Any) -> Any:
    """For T5 and its kin, the one that has no decoder."""
    encodes = config.model_type in modeling_auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES
    return transformers.AutoModelForTextEncoding if encodes else transformers.AutoModel


def _text_encoder(whole: Any) -> Any:
    has_decoder = "decoder_input_ids" in inspect.signature(whole.forward).parameters
    model = whole.get_encoder() if has_decoder else getattr(whole, "text_model", whole)
    if isinstance(getattr(model, "pooler", None), nn.Module):
        model.pooler = None
    add_relative_positions(model)
    return model.eval()


@contextmanager
def _quietly() -> Iterator[None]:
    """And without a draw from torch's generator, so that a seed gives the same whether or not a model was loaded."""
    verbosity, bars = transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        if bars:
            transformers.logging.enable_progress_bar()
