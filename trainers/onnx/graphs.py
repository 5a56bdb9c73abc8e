"""Encoders as ONNX graphs, each from one text's tokens to its vector."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.common.hardware import Hardware
from trainers.encoders.encoder import Encoder
from trainers.encoders.network import network_of
from trainers.encoders.pooling import Pooler
from trainers.encoders.token_layouts import OneSentence
from trainers.encoders.trunk import Trunk
from trainers.errors import BadInput
from trainers.settings import Settings
from trainers.views.torch_featurizer import TorchFeaturizer

OnnxPrecision = Literal["fp32", "int8"]
_PLAIN = Hardware("cpu", "fp32", 1)


class _PretrainedWords(nn.Module):
    """If the embeddings were trained, they are those plus a correction for the few words that training saw."""

    def __init__(self, pretrained: Tensor, trained: Tensor | None) -> None:
        super().__init__()
        self.register_buffer("table", pretrained if trained is None else trained.detach())
        self.is_corrected = trained is not None
        if trained is not None:
            # Weight decay shrinks the other words alike, and a sum's length is not used.
            decay = (trained.norm(dim=1) / pretrained.norm(dim=1)).nanmedian()
            corrections = (decay * pretrained - trained).detach()
            moved = corrections.abs().amax(1) > 1e-5 * pretrained.abs().max()
            self.register_buffer("places", (moved.cumsum(0) * moved).int())
            self.register_buffer("corrections", F.pad(corrections[moved], (0, 0, 1, 0)))

    def forward(self, words: Tensor) -> Tensor:
        embedded = F.embedding(words, self.get_buffer("table"))
        if not self.is_corrected:
            return embedded
        return embedded + F.embedding(self.get_buffer("places").index_select(0, words), self.get_buffer("corrections"))


class _Whole(nn.Module):
    def __init__(self, trunk: Trunk, encoder: Encoder | None) -> None:
        super().__init__()
        backbone, most = trunk.backbone, trunk.tokenizer.max_length
        self.frozen, self.encoder = network_of(backbone).frozen(backbone, trunk.trained, _PLAIN), encoder
        self.pooler = None if trunk.trained else Pooler(backbone, most)
        table = backbone.architecture.word_table
        trained = encoder.top.trained_tensors().get(table) if encoder and encoder.top else None
        self.words = _PretrainedWords(backbone.tensors()[table], trained)
        for module in self.modules():
            # MPNet's is 12 MB for positions that no text reaches.
            if (bias := getattr(module, "attention_bias", None)) is not None:
                module.attention_bias = bias[:, :most, :most].clone()

    def forward(self, tokens: Tensor, words: Tensor | None = None) -> tuple[Tensor, ...]:
        layout, encoder = OneSentence(tokens), self.encoder
        states = self.frozen(tokens, layout) if self.frozen else tokens
        vector = encoder.top(states, layout) if encoder and encoder.top else self.pooler(states, layout)  # type: ignore[misc]
        if not encoder:
            return (vector,)
        vector = encoder.projected(vector)
        outputs = F.normalize(vector) if encoder.unit_length else vector, encoder.logits(vector)
        if words is None:
            return outputs
        embedded = self.words(words)
        return *outputs, embedded.sum(0, keepdim=True) - embedded[:1]


def graphs_of(featurizer: TorchFeaturizer, settings: Settings, precision: OnnxPrecision) -> Iterator[bytes]:
    """In the order of `settings.models`."""
    main, *others = (stage for stage in featurizer.stages.all if isinstance(stage, Trunk))
    # With the trained weights in place of the pretrained ones, a graph has one table of words.
    top, learned = featurizer.encoder.top, featurizer.encoder.learned()
    weights = {
        **main.backbone.tensors(),
        **{k: t.detach().cpu() for k, t in (top.trained_tensors() if top else {}).items()},
    }
    classes = featurizer.encoder.classifier.out_features
    encoder = Encoder(replace(main.backbone, tensors=lambda: weights), settings.with_adapters_merged(), classes, _PLAIN)
    encoder.load_learned({name: tensor for name, tensor in learned.items() if not name.startswith("top.")})
    for name, trunk in zip(settings.models, (main, *others), strict=True):
        whole = _Whole(trunk, encoder if trunk is main else None).requires_grad_(False).eval()
        try:
            yield _graph(whole, trunk, bool(settings.encoder.words and trunk is main), precision)
        except (torch.onnx.OnnxExporterError, ValueError) as error:
            cause = str(error.__cause__ or error).strip().split("\n")[0][:200]
            raise BadInput(f"torch cannot write '{name}' as ONNX ({cause}). Leave out --onnx.") from None


def _graph(whole: _Whole, trunk: Trunk, with_words: bool, precision: OnnxPrecision) -> bytes:
    tokens = torch.tensor(trunk.tokenizer.ids(["what is this"])[0])
    inputs = {"tokens": tokens} | ({"words": tokens[1:].clone()} if with_words else {})
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        program: Any = torch.onnx.export(
            whole,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["vector", "logits", "word_sum"][: len(inputs) + 1 if whole.encoder else 1],
            dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * len(inputs),
            verbose=False,
        )
        model = program.model_proto
        # The exporter notes each node's line of source, with this machine's paths.
        for part in (model.graph, *model.graph.node, *model.graph.initializer, *model.graph.input, *model.graph.output):
            del part.metadata_props[:]
        del model.graph.value_info[:]
        _share_equal_weights(model.graph)
        return _quantized(model, Path(scratch, "int8.onnx")) if precision == "int8" else model.SerializeToString()


def _share_equal_weights(graph: Any) -> None:
    """Word sums use the encoder's own table."""
    first: dict[bytes, str] = {}
    large = [each for each in graph.initializer if len(each.raw_data) > 1 << 20]
    names = {each.name: first.setdefault(each.raw_data, each.name) for each in large}
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    for each in (each for each in large if names[each.name] != each.name):
        graph.initializer.remove(each)


def _quantized(model: Any, path: Path) -> bytes:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # Weights of seven bits, as CPUs without VNNI overflow with eight.
    quantize_dynamic(
        model, path, ["MatMul", "Gather"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
    )
    return path.read_bytes()
