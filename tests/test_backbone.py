"""The split, packed model against transformers' whole, padded one."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

from tests.support import ROOT, TINY
from trainers.common.cache import Cache
from trainers.common.hardware import Hardware
from trainers.encoders import packing
from trainers.encoders.backbone import Trunk
from trainers.encoders.conversion import load_backbone
from trainers.encoders.encoder import Encoder
from trainers.encoders.families import FAMILIES
from trainers.encoders.layer import dropout
from trainers.encoders.model_files import find_model
from trainers.encoders.states import States, cached_states
from trainers.settings import Settings

FP32 = Hardware("cpu", "fp32", 1)
TEXTS = ["where is my card", "", "hi", "one two three four", "a much longer one " * 9, "where is my money"]
SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 48}
CONFIGS = dict.fromkeys(FAMILIES, SIZES) | {"distilbert": {"dim": 32, "n_layers": 3, "n_heads": 4, "hidden_dim": 48}}


@pytest.fixture(scope="module", params=[*CONFIGS, TINY, Settings().model])
def folder(request, tmp_path_factory):
    if request.param not in CONFIGS:
        return find_model(request.param).folder
    folder = tmp_path_factory.mktemp(request.param)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(request.param, vocab_size=30522, **CONFIGS[request.param])
    model = transformers.AutoModel.from_config(config)
    with torch.no_grad():
        # Biases and norms start at 0 and 1, which would hide a mix-up among them.
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(find_model(TINY).folder).save_pretrained(folder)
    return find_model(str(folder)).folder


def whole(folder):
    model = transformers.AutoModel.from_pretrained(folder).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    batch = tokenizer(TEXTS, padding=True, truncation=True, max_length=24, return_tensors="pt")
    mask = batch["attention_mask"]
    states = model(input_ids=batch["input_ids"], attention_mask=mask).last_hidden_state
    return model, (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def split(backbone, trained_layers, hardware=FP32):
    encoder = Encoder(backbone, Settings(encoder={"trained_layers": trained_layers}), 2, hardware).eval()
    return encoder, encoder(States.of([Trunk(backbone, trained_layers, 24, hardware).encode(TEXTS)]))


def gpu_layout(lengths, device):
    return packing.PaddedBlock(*map(torch.from_numpy, packing.padded_places(lengths, lengths.max())))


@pytest.mark.parametrize("padded", [False, True], ids=["cpu layout", "gpu layout"])
@pytest.mark.slow
def test_split_model_equals_the_whole_one(folder, padded, monkeypatch):
    if padded:
        for module in ("backbone", "encoder"):
            monkeypatch.setattr(f"trainers.encoders.{module}.layout_for", gpu_layout)
    backbone, (model, expected) = load_backbone(folder), whole(folder)
    for trained_layers in (0, 1, backbone.shape.depth):
        encoder, vectors = split(backbone, trained_layers)
        torch.testing.assert_close(vectors, expected, atol=2e-5, rtol=1e-4)

    direction = torch.randn(expected.shape, generator=torch.Generator().manual_seed(0))
    (vectors * direction).sum().backward()
    (expected * direction).sum().backward()
    query = next(p for name, p in model.named_parameters() if ".0.attention." in name and p.ndim == 2)
    ours = encoder.layers[0].weights["qkv_weight"].grad[: backbone.width]
    torch.testing.assert_close(ours, query.grad, atol=1e-4, rtol=1e-3)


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
    assert encoder.layers[0].weights["up_weight"].grad.dtype == torch.float32


@pytest.mark.parametrize("method", ["clab", "adb"])
def test_words_take_their_share_of_the_cosine(tiny_backbone, method):
    texts = ["where is my card", "card card lost", "hi", ""]
    trunk = Trunk(tiny_backbone, 1, 24, FP32)
    states = States.of([trunk.encode(texts[:1]), trunk.encode(texts[1:])])
    encoders = [Encoder(tiny_backbone, Settings(method=method, encoder={"words": w}), 2, FP32) for w in (0, 0.3)]
    plain, joined = (torch.from_numpy(encoder.features(states).vectors) for encoder in encoders)
    table = tiny_backbone.tensors["words"]
    sums = torch.stack([sum(table[trunk.tokenizer.token_to_id(w)] for w in set(text.split())) for text in texts[:3]])

    def cosines(vectors):
        return torch.cosine_similarity(vectors[:3, None], vectors[:3], dim=2)

    torch.testing.assert_close(cosines(joined), 0.7 * cosines(plain) + 0.3 * cosines(sums))
    torch.testing.assert_close(joined[:3].norm(dim=1), plain[:3].norm(dim=1))
    assert not joined[3, tiny_backbone.width :].any()
    assert encoders[1].features(states.select(np.arange(0))).vectors.shape == (0, 2 * tiny_backbone.width)


def test_cached_shards_equal_one_pass(tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setattr("trainers.encoders.states.SHARD_ROWS", 4)
    trunk, rows = Trunk(tiny_backbone, 1, 24, FP32), np.array([5, 0, 4, 4])
    cached_states(TEXTS, lambda: trunk, "key", Cache(tmp_path))
    cached = cached_states(TEXTS, lambda: pytest.fail("it was filled again"), "key", Cache(tmp_path))
    assert len(cached.shards) == 2
    torch.testing.assert_close(cached.select(rows).packed(), States.of([trunk.encode(TEXTS)]).select(rows).packed())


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
    assert "lacks weights" in refused(load_backbone, tmp_path)


STEPS_OF_MANY_SHAPES = f"""
import numpy, psutil, torch
from trainers.encoders.conversion import load_backbone
from trainers.common.hardware import Hardware
from trainers.encoders.layer import Layer, run_layers
from trainers.encoders.model_files import find_model
from trainers.encoders.packing import EqualLengthBlocks

torch.set_num_threads(1)
backbone = load_backbone(find_model("{TINY}").folder)
layer, sizes = Layer(backbone.layer_tensors(1), backbone.shape, 0.1), []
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
