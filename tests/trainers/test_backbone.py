"""The split, packed model against transformers' whole, padded one."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from tests.support import ROOT, TINY, random_model
from trainers.common.cache import Cache
from trainers.common.hardware import Hardware
from trainers.encoders import token_layouts
from trainers.encoders.corpus import cached_states
from trainers.encoders.encoder import Encoder
from trainers.encoders.layer import dropout
from trainers.encoders.states import States
from trainers.encoders.trunk import Trunk
from trainers.pretrained.conversion import load_backbone
from trainers.pretrained.families import FAMILIES
from trainers.pretrained.model_files import find_model
from trainers.settings import Settings

FP32 = Hardware("cpu", "fp32", 1)
TEXTS = ["where is my card", "", "hi", "one two three four", "a much longer one " * 9, "where is my money"]
SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 48}
CONFIGS = dict.fromkeys(FAMILIES, SIZES) | {"distilbert": {"dim": 32, "n_layers": 3, "n_heads": 4, "hidden_dim": 48}}
GENERAL = {
    "bert with another activation": ("bert", SIZES | {"hidden_act": "silu"}),
    "modernbert": ("modernbert", SIZES | dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 0)),
    "deberta": ("deberta-v2", SIZES | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}),
    "albert": ("albert", SIZES),
    "t5": ("t5", {"d_model": 32, "num_layers": 3, "num_heads": 4, "d_ff": 48, "d_kv": 8}),
    "bart": ("bart", {"d_model": 32, "encoder_layers": 3, "decoder_layers": 1, "encoder_ffn_dim": 48}),
    "gpt2": ("gpt2", {"n_embd": 32, "n_layer": 3, "n_head": 4}),
    "llama": ("llama", SIZES),
}


@pytest.fixture(scope="module", params=[*CONFIGS, *GENERAL, TINY, Settings().model])
def files(request, tmp_path_factory):
    if "/" in request.param:
        return find_model(request.param)
    kind, options = GENERAL.get(request.param) or (request.param, CONFIGS[request.param])
    found = find_model(str(random_model(tmp_path_factory.mktemp("model"), kind, **options)))
    assert found.own_layers == (request.param in FAMILIES)
    return found


def whole(folder):
    model = transformers.AutoModel.from_pretrained(folder).eval()
    model = model.encoder if model.config.is_encoder_decoder else model
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    batch = tokenizer(TEXTS, padding=True, truncation=True, max_length=24, return_tensors="pt")
    mask = batch["attention_mask"]
    states = model(input_ids=batch["input_ids"], attention_mask=mask).last_hidden_state
    return model, (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def split(backbone, trained_layers, hardware=FP32):
    encoder = Encoder(backbone, Settings(encoder={"trained_layers": trained_layers}), 2, hardware).eval()
    states = States.of([Trunk(backbone, trained_layers, 24, hardware).encode(TEXTS)])
    if trained_layers == "all":
        encoder.top.network.train_words(states.packed().unique())
    return encoder, encoder(states)


@pytest.mark.slow
def test_split_model_equals_the_whole_one(files, monkeypatch):
    backbone, (model, expected) = load_backbone(files).overridden("mean", None), whole(files.folder)
    direction = torch.randn(expected.shape, generator=torch.Generator().manual_seed(0))
    (expected * direction).sum().backward()
    for layout in (token_layouts.layout_for, token_layouts.padded_block)[: 1 + files.own_layers]:
        monkeypatch.setattr("trainers.encoders.own_network.layout_for", layout)
        for trained_layers in (0, min(1, files.depth), files.depth, "all"):
            encoder, vectors = split(backbone, trained_layers)
            torch.testing.assert_close(vectors, expected, atol=2e-5, rtol=1e-4)
        (vectors * direction).sum().backward()
        network, table = encoder.top.network, encoder.top.trained_tensors()[backbone.architecture.word_table]
        ours = (
            torch.zeros_like(table).index_copy(0, network.word_ids, network.word_rows.grad)
            if files.own_layers
            else table.grad
        )
        # Row 0 is the padding's, which transformers keeps still.
        torch.testing.assert_close(ours[1:], model.get_input_embeddings().weight.grad[1:], atol=1e-3, rtol=1e-3)


@pytest.mark.slow
def test_only_the_top_layers_train_and_the_backbone_stays_as_it_was(files):
    backbone = load_backbone(files)
    before = {name: tensor.clone() for name, tensor in backbone.tensors().items()}
    for layers in (1, "all") if files.depth else ("all",):
        top = split(backbone, layers)[0].top
        trained = top.trained_tensors()
        assert trained.keys() <= before.keys()
        assert (backbone.architecture.word_table in trained) == (layers == "all")
        assert layers == "all" or all(f".{files.depth - 1}." in name for name in trained)
        if files.own_layers and layers == "all":
            # Only the rows of words that occur are a parameter.
            trained[backbone.architecture.word_table] = top.network.word_rows
        assert {id(t) for t in trained.values()} == {id(p) for p in top.parameters() if p.requires_grad}
        for tensor in trained.values():
            tensor.data.zero_()
    assert all(torch.equal(tensor, before[name]) for name, tensor in backbone.tensors().items())


@pytest.mark.parametrize("kind", ["relative_key", "relative_key_query"])
@pytest.mark.slow
def test_relative_positions_equal_plain_loops(kind, tmp_path):
    """transformers 5 has dropped them, so it cannot be the reference."""
    sizes = SIZES | {"num_hidden_layers": 1, "max_position_embeddings": 16}
    folder = random_model(tmp_path, "bert", **sizes, position_embedding_type=kind)
    model, table = transformers.AutoModel.from_pretrained(folder).eval(), torch.randn(31, 8)
    name = "encoder.layer.0.attention.self.distance_embedding.weight"
    safetensors.torch.save_file(model.state_dict() | {name: table}, folder / "model.safetensors")
    backbone, layer = load_backbone(find_model(str(folder))), model.encoder.layer[0]

    ids = torch.tensor(backbone.tokenizer(24).ids(TEXTS[:1])[0])
    inputs = model.embeddings.word_embeddings(ids) + model.embeddings.token_type_embeddings.weight[0]
    inputs = model.embeddings.LayerNorm(inputs)
    q, k, v = (getattr(layer.attention.self, part)(inputs).view(-1, 4, 8) for part in ("query", "key", "value"))
    scores = torch.empty(4, len(ids), len(ids))
    for head, i, j in np.ndindex(*scores.shape):
        extra = q[i, head] + k[j, head] * (kind == "relative_key_query")
        scores[head, i, j] = (q[i, head] @ k[j, head] + extra @ table[i - j + 15]) / 8**0.5
    mixed = layer.attention.output(torch.einsum("hij,jhw->ihw", scores.softmax(2), v).flatten(1), inputs)
    expected = layer.output(layer.intermediate(mixed), mixed).mean(0)
    for layers in (0, 1):
        torch.testing.assert_close(split(backbone, layers)[1][0], expected, atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize(("value", "precision"), [("1", "fp32"), ("0", "bf16"), ("", "bf16")])
def test_fp32_can_be_asked_for_where_bf16_is_native(monkeypatch, value, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("STUDY_FP32", value)
    assert Hardware.detect().precision == precision


def test_bf16_is_close_to_fp32(tiny_backbone):
    _, exact = split(tiny_backbone, 1)
    encoder, rough = split(tiny_backbone, 1, Hardware("cpu", "bf16", 1))
    rough.sum().backward()
    assert not torch.equal(rough, exact)
    assert torch.cosine_similarity(rough, exact).min() > 0.999
    assert encoder.top.trained_tensors()["layers.1.up_weight"].grad.dtype == torch.float32


@pytest.mark.parametrize("trained_layers", [0, 1, "all"])
def test_cached_shards_equal_one_pass(tiny_backbone, tmp_path, monkeypatch, trained_layers):
    monkeypatch.setattr("trainers.encoders.corpus.SHARD_ROWS", 4)
    trunk, rows = Trunk(tiny_backbone, trained_layers, 24, FP32), np.array([5, 0, 4, 4])
    expected = States.of([trunk.encode(TEXTS)]).select(rows).packed()
    cached_states(trunk, TEXTS, Cache(tmp_path))
    monkeypatch.setattr(trunk, "encode", lambda texts: pytest.fail("it was filled again"))
    torch.testing.assert_close(cached_states(trunk, TEXTS, Cache(tmp_path)).select(rows).packed(), expected)
    assert len(list(tmp_path.glob("tensors/*.json"))) == 2
    assert expected.shape == {0: (4, 128), 1: (60, 128), "all": (60,)}[trained_layers]


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_cheap_dropout_is_dropout(rate):
    torch.manual_seed(0)
    dropped = dropout(torch.ones(100_001, 4), rate)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    # The four columns are cut from one draw.
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert (torch.corrcoef(dropped.T) - torch.eye(4)).abs().max() < 0.02


def test_a_model_without_all_its_weights_is_refused(tmp_path, refused):
    model = transformers.AutoModel.from_pretrained(find_model(TINY).folder)
    model.config.num_hidden_layers = 3
    model.save_pretrained(tmp_path)
    shutil.copy(find_model(TINY).folder / "vocab.txt", tmp_path)
    assert "lacks weights" in refused(load_backbone, find_model(str(tmp_path)))


STEPS_OF_MANY_SHAPES = f"""
import numpy, psutil, torch
from trainers.pretrained.conversion import load_backbone
from trainers.common.hardware import Hardware
from trainers.encoders.layer import Layer, Shape, run_layers
from trainers.pretrained.model_files import find_model
from trainers.encoders.token_layouts import EqualLengthBlocks

torch.set_num_threads(1)
backbone = load_backbone(find_model("{TINY}"))
layer, sizes = Layer(backbone.tensors_under("layers.1."), Shape(**backbone.architecture.details), 0.1), []
for tokens in (1500, *numpy.random.default_rng(0).permutation(range(900, 1500))[:200]):
    layout = EqualLengthBlocks(numpy.ones(tokens, int))
    run_layers([layer], torch.randn(tokens, 128), layout, None, Hardware.of("cpu")).sum().backward()
    sizes.append(psutil.Process().memory_info().rss)
print(sizes[-1] - sizes[0])
"""


@pytest.mark.slow
def test_memory_does_not_grow_with_each_new_number_of_tokens():
    """In a new process, whose heap has no room to spare. With kernels for each number it grows by 240 MB."""
    assert int(subprocess.check_output([sys.executable, "-c", STEPS_OF_MANY_SHAPES], cwd=ROOT)) < 130e6
