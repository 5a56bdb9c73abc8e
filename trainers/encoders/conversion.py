"""Reading a model's files into a `Backbone`. Only this and the general path import transformers' models."""

import torch
from torch import Tensor

from trainers.encoders import general, packed
from trainers.encoders.architecture import Architecture
from trainers.encoders.backbone import Backbone
from trainers.encoders.model_files import WEIGHTS, ModelFiles
from trainers.encoders.transformers_models import with_weights
from trainers.encoders.weight_files import read_weights


@torch.no_grad()
def load_backbone(files: ModelFiles) -> Backbone:
    model = with_weights(files.folder / files.subfolder, files.remote_code)
    described, tensors = packed.converted(model) if files.packed else general.converted(model, files)
    tensors = {name: tensor.detach() for name, tensor in (tensors | _dense_tensors(files)).items()}
    architecture = Architecture(**described, depth=files.depth, width=files.width, declaration=files.declaration)
    return Backbone(architecture, files.tokenizer_json(), lambda: tensors, files.digest)


def _dense_tensors(files: ModelFiles) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for index, dense in enumerate(files.declaration.dense):
        path = files.folder / next(dense.folder + file for file in WEIGHTS if dense.folder + file in files.files)
        tensors |= {f"dense.{index}.{name.replace('.', '_')}": t.float() for name, t in read_weights(path).items()}
    return tensors
