"""Whether a model fits into an ONNX file, known before anything is trained."""

from collections.abc import Iterable

import torch

from trainers.errors import BadInput
from trainers.onnx.graphs import OnnxPrecision
from trainers.pretrained.model_files import ModelFiles
from trainers.pretrained.transformers_models import without_weights

# Protobuf's limit is 2 GiB. The rest is room for Dense layers, the head and the classifier.
_MOST_BYTES = 2_100_000_000


def refuse_too_large(models: Iterable[ModelFiles], precision: OnnxPrecision) -> None:
    """Each model has a file of its own. Only the part that encodes a text counts, however its weights are stored."""
    for model in models:
        with torch.device("meta"):
            network = without_weights(model.folder / model.subfolder, model.remote_code)
        weights = sum(parameter.numel() for parameter in network.parameters())
        if weights * (4 if precision == "fp32" else 1) > _MOST_BYTES:
            other = "Use --onnx int8, or leave" if weights <= _MOST_BYTES else "Leave"
            raise BadInput(
                f"An encoder of {weights / 1e6:,.0f} million weights is too large for --onnx {precision}, "
                f"as an ONNX file holds 2 GB. {other} out --onnx."
            )
