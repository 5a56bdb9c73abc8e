"""How a model's makers turn its tokens into one vector, as sentence-transformers' files declare it. Needs no torch."""

from typing import Any, Literal

from pydantic import Field

from trainers.common.frozen import Frozen
from trainers.errors import BadInput
from trainers.pretrained.repository import Repository

PoolingMode = Literal["mean", "cls", "last", "max", "weightedmean", "mean_sqrt_len_tokens"]

# Older files have a flag for each mode, and join the modes in this order.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "last",
}


class Dense(Frozen):
    folder: str
    width: int
    activation: Literal["Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid", "LeakyReLU", "ELU"]
    """A class of `torch.nn`."""
    residual: bool = False
    normalizes_input: bool = False


class Declaration(Frozen):
    """A Normalize module at the very end is left out: `encoder.normalize` decides that, and cosines are the same."""

    pooling: tuple[PoolingMode, ...] = Field(("mean",), min_length=1)
    dense: tuple[Dense, ...] = ()
    prompt: str = ""
    pools_prompt: bool = True
    lowercase: bool = False

    def overridden(self, pooling: PoolingMode | None, prompt: str | None) -> "Declaration":
        if pooling and self.dense and len(self.pooling) > 1:
            raise BadInput(f"The model's Dense layer needs the pooling {'+'.join(self.pooling)}. Don't set another.")
        changes = {"pooling": pooling and (pooling,), "prompt": prompt}
        return self.model_copy(update={name: value for name, value in changes.items() if value is not None})

    def vector_width(self, token_width: int) -> int:
        return self.dense[-1].width if self.dense else len(self.pooling) * token_width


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


def _declared(repository: Repository) -> tuple[str, Declaration]:
    modules = [(m["type"].rpartition(".")[2], f"{m['path']}/".lstrip("/")) for m in repository.json("modules.json")]
    (first, subfolder), dense, normalized = modules[0], [], False
    others = [kind for kind, _ in modules[1:] if kind not in ("Pooling", "Dense", "Normalize", "Dropout")]
    if first != "Transformer" or others:
        raise BadInput(
            f"The model '{repository.name}' has a module of the kind {[*others, first][0]}. "
            "Choose one that has only Transformer, Pooling, Dense and Normalize modules."
        )
    found: dict[str, Any] = {}
    for kind, folder in modules[1:]:
        if kind == "Pooling":
            found |= _pooling(repository.json(f"{folder}config.json"))
        elif kind == "Dense":
            dense.append(_dense(folder, repository.json(f"{folder}config.json"), normalized))
        normalized = kind == "Normalize" or (normalized and kind == "Dropout")
    whole = repository.json("config_sentence_transformers.json", optional=True)
    if name := whole.get("default_prompt_name"):
        found["prompt"] = whole["prompts"][name]
    transformer = repository.json(f"{subfolder}sentence_bert_config.json", optional=True)
    return subfolder, Declaration(dense=tuple(dense), lowercase=transformer.get("do_lower_case", False), **found)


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
