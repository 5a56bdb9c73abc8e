"""Reading what sentence-transformers' files declare. What would change the vectors is followed, or else refused."""

from typing import Any

from trainers.errors import BadInput
from trainers.pretrained.declaration import Declaration, Dense
from trainers.pretrained.repository import Repository

# Older files have a flag for each mode, and join the modes in this order.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "last",
}
_CONFIG_NAMES = ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
_PLAIN = {
    "transformer_task": "feature-extraction",
    "module_output_name": "token_embeddings",
    "method": "forward",
    "method_output_name": "last_hidden_state",
    "tokenizer_name_or_path": None,
    "add_special_tokens": True,
}
# The arguments that it hands to transformers, under their older and newer names.
_ARGUMENTS = ("model_args", "model_kwargs", "config_args", "config_kwargs", "tokenizer_args", "processor_kwargs")
_FOLLOWED = {"truncation_side", "model_max_length", "max_length", "add_special_tokens"}
_HARMLESS = {
    *("trust_remote_code", "dtype", "torch_dtype", "attn_implementation", "add_pooling_layer", "use_cache", "use_fast"),
    *("padding", "padding_side", "pad_to_multiple_of", "truncation", "return_tensors"),
}
# The default of `encoder.max_length`. A model's longer limit is never reached unless a user asks for that.
USUAL_LENGTH = 64


def read_declaration(repository: Repository) -> tuple[str, Declaration | None]:
    """The subfolder that has the transformer, and what is declared about it, if anything."""
    if not repository.file("modules.json"):
        return "", None
    try:
        return _declared(repository)
    except BadInput:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, IndexError):
        raise BadInput(
            f"The sentence-transformers files of '{repository.name}' are damaged, or of a kind that study cannot read. "
            "Save the model again, or choose another."
        ) from None


def with_truncation(declaration: Declaration, repository: Repository, subfolder: str) -> Declaration:
    """Where a long text is cut, once the tokenizer's files are at hand."""
    tokenizer = _if_at_hand(repository, f"{subfolder}tokenizer_config.json")
    saved = _if_at_hand(repository, f"{subfolder}tokenizer.json").get("truncation") or {}
    given, most = {}, None
    if repository.at_hand("modules.json"):
        given = _transformer(repository, subfolder)
        limits = [
            *map(given.get, ("max_length", "model_max_length", "max_seq_length")),
            tokenizer.get("model_max_length"),
        ]
        most = next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)
    side = given.get("truncation_side") or tokenizer.get("truncation_side") or saved.get("direction")
    found = {"most_tokens": most if most and most < USUAL_LENGTH else None, "truncates_left": side in ("left", "Left")}
    return declaration.model_copy(update=found)


def _if_at_hand(repository: Repository, file: str) -> dict[str, Any]:
    content = repository.json(file) if repository.at_hand(file) else {}
    return content if isinstance(content, dict) else {}


def _declared(repository: Repository) -> tuple[str, Declaration]:
    modules = [(_kind(repository, m["type"]), f"{m['path']}/".lstrip("/")) for m in repository.json("modules.json")]
    (first, subfolder), dense, normalized = modules[0], [], False
    others = [kind for kind, _ in modules[1:] if kind not in ("Pooling", "Dense", "Normalize", "Dropout")]
    if first != "Transformer" or others:
        raise BadInput(
            f"The model '{repository.name}' has a module of the kind {[*others, first][0]}. "
            "Choose one that has only Transformer, Pooling, Dense and Normalize modules."
        )
    found = {"lowercase": _transformer(repository, subfolder).get("do_lower_case", False)}
    for kind, folder in modules[1:]:
        if kind == "Pooling":
            found |= _pooling(repository.json(f"{folder}config.json"))
        elif kind != "Dropout" and "pooling" not in found:
            raise _not_followed(repository, f"a {kind} module before its pooling")
        elif kind == "Dense":
            dense.append(_dense(folder, repository.json(f"{folder}config.json"), normalized))
        normalized = kind == "Normalize" or (normalized and kind == "Dropout")
    whole = repository.json("config_sentence_transformers.json", optional=True)
    if name := whole.get("default_prompt_name"):
        found["prompt"] = whole["prompts"][name] or ""
    return subfolder, Declaration(dense=tuple(dense), kept_width=whole.get("truncate_dim"), **found)


def _kind(repository: Repository, module: str) -> str:
    """A class of the model's own code may have the name of one of the library's, so it keeps its whole name."""
    source, _, name = module.rpartition(".")
    is_own = not source.startswith("sentence_transformers") and ("--" in source or repository.file(f"{source}.py"))
    return module if is_own else name


def _transformer(repository: Repository, subfolder: str) -> dict[str, Any]:
    """The settings of the first module, with the arguments that it hands on."""
    files = [f"{subfolder}sentence_{name}_config.json" for name in _CONFIG_NAMES]
    config = repository.json(next(filter(repository.file, files), files[0]), optional=True)
    modalities, processing = config.get("modality_config") or {}, config.get("processing_kwargs") or {}
    if "message" in modalities:
        raise _not_followed(repository, "a chat template")
    if repository.at_hand(f"{subfolder}adapter_config.json"):
        raise _not_followed(repository, "an adapter that is not merged into its weights")
    groups = [*map(config.get, _ARGUMENTS), processing.get("text"), processing.get("common")]
    arguments = {name: value for group in groups for name, value in (group or {}).items()}
    given = config | modalities.get("text", {}) | arguments
    unusual = [name for name, plain in _PLAIN.items() if given.get(name, plain) != plain]
    if unusual := unusual or sorted(arguments.keys() - _FOLLOWED - _HARMLESS):
        raise _not_followed(repository, f"its own {unusual[0]}")
    return given


def _not_followed(repository: Repository, what: str) -> BadInput:
    return BadInput(
        f"The model '{repository.name}' declares {what}. study does not follow that, "
        "so its vectors would be wrong. Choose another model."
    )


def _pooling(config: dict[str, Any]) -> dict[str, Any]:
    modes = config.get("pooling_mode") or [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)] or "mean"
    modes = ["last" if mode == "lasttoken" else mode for mode in ([modes] if isinstance(modes, str) else modes)]
    return {"pooling": modes, "pools_prompt": config.get("include_prompt", True)}


def _dense(folder: str, config: dict[str, Any], normalized: bool) -> Dense:
    if {config.get("module_input_name"), config.get("module_output_name")} - {None, "sentence_embedding"}:
        raise ValueError("It does not act on the sentence's vector.")
    return Dense(
        folder=folder,
        width=config["out_features"],
        activation=config.get("activation_function", "Tanh").rpartition(".")[2],
        residual=config.get("use_residual", False),
        normalizes_input=normalized,
    )
