"""A model that was fitted with torch, as the files of its folder."""

from collections.abc import Sequence
from typing import Any

from study.model.folder.contents import description_of, files_of
from study.model.folder.description import Description
from study.model.folder.layout import Files, graph_file, tokenizer_file
from study.model.folder.torch_weights import arrays_of
from study.model.model import Model
from trainers.views.torch_featurizer import TorchFeaturizer


def packed(
    model: Model, in_torch: TorchFeaturizer, with_examples: bool, graphs: Sequence[bytes] = (), **described: Any
) -> tuple[Description, Files]:
    """Return a model's description and all its files but the card. ONNX `graphs` replace the encoders' weights."""
    backbones = in_torch.backbones
    architectures = [backbone.architecture for backbone in backbones]
    precision = in_torch.encoder.hardware.precision
    description = description_of(model, architectures=architectures, precision=precision, **described)
    files = files_of(model, description, {} if graphs else arrays_of(in_torch), with_examples)
    files |= {tokenizer_file(index): backbone.tokenizer_json for index, backbone in enumerate(backbones)}
    return description, files | {graph_file(index): graph for index, graph in enumerate(graphs)}
