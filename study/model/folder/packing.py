"""A model that was fitted with torch, as the files of its folder."""

from collections.abc import Sequence
from typing import Any

from study.model.folder.contents import description_of, files_of
from study.model.folder.description import Description, Files, graph_file, tokenizer_file
from study.model.folder.torch_weights import arrays_of
from study.model.model import Model
from trainers.views.torch_featurizer import TorchFeaturizer


def packed(
    model: Model, in_torch: TorchFeaturizer, with_examples: bool, graphs: Sequence[bytes] = (), **described: Any
) -> tuple[Description, Files]:
    """All of its folder but the card. With `graphs`, those stand for the encoders."""
    backbones, precision = in_torch.backbones, in_torch.encoder.hardware.precision
    description = description_of(
        model, architectures=[b.architecture for b in backbones], precision=precision, **described
    )
    files = files_of(model, description, {} if graphs else arrays_of(in_torch), with_examples)
    files |= {tokenizer_file(index): backbone.tokenizer_json for index, backbone in enumerate(backbones)}
    return description, files | {graph_file(index): graph for index, graph in enumerate(graphs)}
